// Text that people saved, on any system.
#ifndef THAW_CORE_IO_TEXT_FILE_H_
#define THAW_CORE_IO_TEXT_FILE_H_

#include <string>
#include <string_view>

#include "core/status.h"

namespace thaw::impl {

// Whether `bytes` start with the mark of UTF-16 or UTF-32. PowerShell's `>` writes the first.
bool IsWideText(std::string_view bytes);

// Without the mark that Windows editors put before UTF-8.
std::string_view SkipByteOrderMark(std::string_view text);

// UTF-8 without a byte order mark, whose lines end in LF or CRLF. Refuses a Git LFS pointer.
StatusOr<std::string> DecodeTextFile(std::string_view bytes);

// Holds the brackets of JSON, or of a message as text, against Limit::kTextDepth, so that no parser
// need recurse further. Returns how many are still open at the end.
StatusOr<int> CheckBrackets(std::string_view text);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_TEXT_FILE_H_
