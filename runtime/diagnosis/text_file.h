// Text that people saved, on any system.
#ifndef THAW_RUNTIME_DIAGNOSIS_TEXT_FILE_H_
#define THAW_RUNTIME_DIAGNOSIS_TEXT_FILE_H_

#include <string>
#include <string_view>

#include "core/status.h"

namespace thaw::impl {

// UTF-8 without a byte order mark. PowerShell's `>` writes UTF-16, which has one.
StatusOr<std::string> DecodeTextFile(std::string_view bytes);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_TEXT_FILE_H_
