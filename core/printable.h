// Text from a stranger's file, made safe for a terminal.
#ifndef THAW_CORE_PRINTABLE_H_
#define THAW_CORE_PRINTABLE_H_

#include <string>
#include <string_view>

namespace thaw::impl {

// `text` with an escape such as \x1b for each byte of a control character or of broken UTF-8.
std::string Printable(std::string_view text);
// The same, except that line feeds and tabs stay.
std::string PrintableLines(std::string_view text);

}  // namespace thaw::impl

#endif  // THAW_CORE_PRINTABLE_H_
