// Unicode's case conversion, for no language in particular. One letter may become several.
#ifndef THAW_KERNELS_STRINGS_LETTER_CASE_H_
#define THAW_KERNELS_STRINGS_LETTER_CASE_H_

#include <string>
#include <string_view>

namespace thaw::impl {

// Malformed bytes become U+FFFD.
std::string Utf8ToLower(std::string_view text);
std::string Utf8ToUpper(std::string_view text);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_STRINGS_LETTER_CASE_H_
