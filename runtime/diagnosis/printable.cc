#include "runtime/diagnosis/printable.h"

#include <utf8proc.h>

#include "absl/strings/str_format.h"

namespace thaw::impl {
namespace {

bool IsControl(int32_t code) {
  // The ranges are the marks that override the direction of the text that follows.
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    int32_t code = 0;
    const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
    const auto length = utf8proc_iterate(bytes, text.size(), &code);
    if (length > 0 && !IsControl(code)) {
      shown += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      absl::StrAppendFormat(&shown, "\\x%02x", bytes[0]);
      text.remove_prefix(1);
    }
  }
  return shown;
}

}  // namespace thaw::impl
