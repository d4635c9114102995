#include "core/io/text_file.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "core/io/file_kind.h"
#include "core/limits.h"

namespace thaw::impl {
namespace {

using namespace std::string_view_literals;

// As iconv names it, or null.
const char* WideEncodingOf(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff") ? "UTF-16" : nullptr;
}

StatusOr<std::string> ConvertToUtf8(std::string_view bytes) {
  const char* encoding = WideEncodingOf(bytes);
  if (encoding == nullptr) return std::string(bytes);
  std::string text(bytes.size() / 2 * 3, '\0');
  iconv_t converter = iconv_open("UTF-8", encoding);
  THAW_REQUIRE(reinterpret_cast<intptr_t>(converter) != -1, "it is ", encoding,
               ", which this system cannot convert; save it as UTF-8");
  char* from = const_cast<char*>(bytes.data());  // iconv only reads it.
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  THAW_REQUIRE(unread == 0, "it starts as ", encoding, ", but byte ", bytes.size() - unread,
               " is not");
  text.resize(text.size() - room);
  return text;
}

// Of the string or the comment that starts at `start`. As in the parsers, a line's end ends both.
size_t EndOfQuoted(std::string_view text, size_t start) {
  const char quote = text[start] == '#' ? '\n' : text[start];
  size_t at = start + 1;
  for (bool is_escaped = false; at < text.size() && text[at] != '\n' && text[at] != '\0'; ++at) {
    if (text[at] == quote && !is_escaped) break;
    is_escaped = !is_escaped && text[at] == '\\';
  }
  return at;
}

}  // namespace

bool IsWideText(std::string_view bytes) { return WideEncodingOf(bytes) != nullptr; }

std::string_view SkipByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

StatusOr<std::string> DecodeTextFile(std::string_view bytes) {
  THAW_REQUIRE(!bytes.starts_with(kGitLfsMagic), "it is ", kGitLfsPointer);
  THAW_ASSIGN_OR_RETURN(std::string text, ConvertToUtf8(SkipByteOrderMark(bytes)));
  if (std::ranges::find(text, '\n') == text.end()) std::ranges::replace(text, '\r', '\n');
  return text;
}

StatusOr<int> CheckBrackets(std::string_view text) {
  constexpr int kDeepestForTheStack = 1000;
  const int64_t limit = ValueOf(Limit::kTextDepth);
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'' || c == '#') at = EndOfQuoted(text, at);
    if ((c == '}' || c == ']' || c == '>') && depth > 0) --depth;
    if (c != '{' && c != '[' && c != '<') continue;
    if (++depth <= std::min<int64_t>(limit, kDeepestForTheStack)) continue;
    const std::string problem = Cat("line ", std::ranges::count(text.substr(0, at), '\n') + 1,
                                    " is nested ", depth, " deep");
    return depth > limit ? OverLimit(Limit::kTextDepth, problem)
                         : ResourceExhausted(problem, ", which no setting allows");
  }
  return depth;
}

}  // namespace thaw::impl
