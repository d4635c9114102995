#include "kernels/tables/vocabulary.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "absl/strings/numbers.h"
#include "core/convert.h"
#include "core/dispatch.h"
#include "core/io/file.h"
#include "core/io/file_kind.h"
#include "core/io/text_file.h"

namespace thaw::impl {
namespace {

std::optional<std::string_view> FieldOf(std::string_view line, int64_t column, char delimiter) {
  if (column == Vocabulary::kWholeLine) return line;
  for (; column > 0; --column) {
    const size_t end = line.find(delimiter);
    if (end == std::string_view::npos) return std::nullopt;
    line.remove_prefix(end + 1);
  }
  return line.substr(0, line.find(delimiter));
}

template <typename T>
bool ParseField(std::string_view field, T& value) {
  const absl::string_view text(field.data(), field.size());
  if constexpr (std::is_same_v<T, std::string>) {
    value = field;
    return true;
  } else if constexpr (std::is_same_v<T, float>) {
    return absl::SimpleAtof(text, &value);
  } else if constexpr (std::is_same_v<T, double>) {
    return absl::SimpleAtod(text, &value);
  } else {
    return absl::SimpleAtoi(text, &value);
  }
}

StatusOr<std::string> ReadVocabularyText(const std::string& path) {
  THAW_ASSIGN_OR_RETURN(const FileBytes file, FileBytes::OpenRegular(path));
  const std::optional<std::string_view> kind = DescribeFailedDownload(file.view());
  THAW_REQUIRE(!kind, "the vocabulary '", path, "' is ", *kind);
  StatusOr<std::string> text = DecodeTextFile(file.view());
  return text.ok() ? std::move(text) : WithContext(text.status(), path);
}

}  // namespace

StatusOr<Vocabulary> Vocabulary::Read(const std::string& path, int64_t size) {
  THAW_ASSIGN_OR_RETURN(const std::string text, ReadVocabularyText(path));
  Vocabulary vocabulary;
  vocabulary.path_ = path;
  std::vector<std::string>& lines = vocabulary.lines_;
  // Empty lines at the end shift no numbers.
  std::string_view rest = std::string_view(text).substr(0, text.find_last_not_of("\r\n") + 1);
  THAW_REQUIRE(!rest.empty(), "the vocabulary '", path, "' is empty");
  while (std::ssize(lines) != size && !rest.empty()) {
    std::string line(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    std::erase(line, '\r');
    THAW_REQUIRE(!line.empty(), "line ", lines.size() + 1, " of '", path, "' is empty");
    lines.push_back(std::move(line));
  }
  THAW_REQUIRE(size < 0 || std::ssize(lines) == size, "vocab_size is ", size, ", but '", path,
               "' has only ", Count(std::ssize(lines), "line"));
  return vocabulary;
}

StatusOr<Tensor> Vocabulary::Column(int64_t column, DType dtype, char delimiter,
                                    int64_t first_line_number) const {
  Tensor result(dtype, {std::ssize(lines_)});
  if (column == kLineNumber) {
    THAW_REQUIRE(dtype == DType::kInt64, "line numbers are int64, but the table needs ", dtype);
    std::iota(result.data<int64_t>(), result.data<int64_t>() + result.size(), first_line_number);
    return result;
  }
  constexpr DTypeSet kReadable = kIndices | kWideFloats | DType::kString;
  THAW_REQUIRE(kReadable.contains(dtype), "a vocabulary file can give ", kReadable, ", not ",
               dtype);
  THAW_RETURN_IF_ERROR(Dispatch<kReadable>(dtype, [&]<typename T>() -> Status {
    for (size_t i = 0; i < lines_.size(); ++i) {
      const std::optional<std::string_view> field = FieldOf(lines_[i], column, delimiter);
      THAW_REQUIRE(field, "line ", i + 1, " of '", path_, "' has no column ", column);
      THAW_REQUIRE(ParseField(*field, result.data<T>()[i]), "line ", i + 1, " of '", path_,
                   "' has '", *field, "', which is not a valid ", dtype);
    }
    return OkStatus();
  }));
  return result;
}

}  // namespace thaw::impl
