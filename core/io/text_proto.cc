#include "core/io/text_proto.h"

#include <climits>

#include "absl/strings/str_replace.h"
#include "core/io/text_file.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/text_format.h"
#include "proto/tensor.pb.h"

namespace thaw::impl {
namespace {

namespace protobuf = google::protobuf;

// Keeps the first complaint. The parser reports an unknown field as a warning.
class FirstComplaint final : public protobuf::io::ErrorCollector {
 public:
  const Status& status() const { return status_; }

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view text) override {
    Note(line, column, std::string(text));
  }
  void RecordWarning(int line, int column, absl::string_view text) override {
    RecordError(line, column, text);
  }
#else
  void AddError(int line, int column, const std::string& text) override {
    Note(line, column, text);
  }
  void AddWarning(int line, int column, const std::string& text) override {
    Note(line, column, text);
  }
#endif

 private:
  void Note(int line, int column, const std::string& text) {
    if (text.find("\"thaw.proto.Unread\"") != std::string::npos) return;
    status_.Update(InvalidArgument(
        "line ", line + 1, ", column ", column + 1, ": ",
        absl::StrReplaceAll(text, {{"thaw.proto.", ""},
                                   {"Interpreting non ascii codepoint",
                                    "Only a string or a comment may have more than ASCII, such as "
                                    "a curly quote or a no-break space. The byte is"}})));
  }

  Status status_;
};

// Text spells out the contents of an Any, under the name that TensorFlow has for its type.
class AnyTypeFinder final : public protobuf::TextFormat::Finder {
 public:
  const protobuf::Descriptor* FindAnyType(const protobuf::Message& /*message*/,
                                          const std::string& /*prefix*/,
                                          const std::string& name) const override {
    const protobuf::Descriptor* ours =
        protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(
            absl::StrReplaceAll(name, {{"tensorflow.", "thaw.proto."}}));
    return ours != nullptr ? ours : proto::Unread::descriptor();
  }
};

}  // namespace

Status ParseTextProto(std::string_view text, protobuf::Message& message) {
  std::string decoded;
  // The usual file is not copied, as it may be large.
  if (IsWideText(text) || text.find('\n') == std::string_view::npos) {
    THAW_ASSIGN_OR_RETURN(decoded, DecodeTextFile(text));
    text = decoded;
  }
  text = SkipByteOrderMark(text);
  THAW_REQUIRE(text.size() <= INT_MAX, "text of more than 2 GB cannot be read");
  // The parser's own limit misses the contents of an Any.
  THAW_ASSIGN_OR_RETURN(const int open_brackets, CheckBrackets(text));
  FirstComplaint complaint;
  const AnyTypeFinder finder;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaint);
  parser.SetFinder(&finder);
  parser.AllowUnknownField(true);
  protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  const bool parsed = parser.Parse(&stream, &message);
  THAW_REQUIRE(
      complaint.status().ok(), MessageOf(complaint.status()),
      open_brackets > 0 ? " A bracket is never closed, so the file may be truncated." : "");
  THAW_REQUIRE(parsed, "the text cannot be parsed");
  return OkStatus();
}

}  // namespace thaw::impl
