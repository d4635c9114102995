#include "kernels/tables/vocabulary.h"

#include <filesystem>
#include <fstream>
#include <numeric>
#include <optional>

#include "absl/strings/numbers.h"
#include "core/convert.h"
#include "core/dispatch.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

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

}  // namespace

StatusOr<Vocabulary> Vocabulary::Read(const std::string& path, int64_t size) {
  std::error_code error;
  std::ifstream file;
  if (std::filesystem::is_regular_file(path, error)) file.open(path, std::ios::binary);
  if (!file.is_open()) return NotFound("cannot open the vocabulary file '", path, "'");
  Vocabulary vocabulary;
  vocabulary.path_ = path;
  std::vector<std::string>& lines = vocabulary.lines_;
  for (std::string line; std::ssize(lines) != size && std::getline(file, line);) {
    if (lines.empty() && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    std::erase(line, '\r');
    THAW_REQUIRE(!line.empty(), "line ", lines.size() + 1, " of '", path, "' is empty");
    lines.push_back(line);
  }
  if (file.bad()) return DataLoss("cannot read the vocabulary file '", path, "'");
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
