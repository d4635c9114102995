#ifndef THAW_KERNELS_BUILTIN_OPS_H_
#define THAW_KERNELS_BUILTIN_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

// Adds every op that thaw has, with its CPU kernel.
void RegisterBuiltinOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_BUILTIN_OPS_H_
