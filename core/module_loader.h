// Loads thaw's optional parts, which are shared libraries of the same build.
#ifndef THAW_CORE_MODULE_LOADER_H_
#define THAW_CORE_MODULE_LOADER_H_

#include <string_view>

#include "core/status.h"

namespace thaw::impl {

// The address of `symbol` in `file`, which stands beside the binary that holds this code.
// The module stays loaded.
StatusOr<void*> LoadOwnModule(std::string_view file, const char* symbol);

}  // namespace thaw::impl

#endif  // THAW_CORE_MODULE_LOADER_H_
