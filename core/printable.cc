#include "core/printable.h"

#include <bit>

#include "absl/strings/str_format.h"

namespace thaw::impl {
namespace {

bool IsControl(char32_t code) {
  // The last two ranges have the marks that override the direction of the text that follows.
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// Of the first character, or 0 where it needs escapes. A small build has no Unicode library.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return IsControl(lead) ? 0 : 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & 0x7f >> length;
  for (const uint8_t byte : text.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool is_valid = code >= kLeastOfLength[length] && code <= 0x10ffff && !is_surrogate;
  return is_valid && !IsControl(code) ? length : 0;
}

std::string EscapeAllBut(std::string_view kept, std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = kept.find(text[0]) != std::string_view::npos ? 1 : PrintableLength(text);
    if (length == 0) absl::StrAppendFormat(&shown, "\\x%02x", static_cast<uint8_t>(text[0]));
    shown += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return shown;
}

}  // namespace

std::string Printable(std::string_view text) { return EscapeAllBut("", text); }

std::string PrintableLines(std::string_view text) { return EscapeAllBut("\n\t", text); }

}  // namespace thaw::impl
