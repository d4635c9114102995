#ifndef THAW_KERNELS_BUILTIN_OPS_H_
#define THAW_KERNELS_BUILTIN_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

// A small build has a generated file in place of builtin_ops.cc: see tools/package/choose_ops.py.

// Adds every op of this build, with its kernels.
void RegisterBuiltinOps(Registry& registry);

// The names of thaw's other ops, each followed by a comma.
std::string_view OpsLeftOutOfBuild();

}  // namespace thaw::impl

#endif  // THAW_KERNELS_BUILTIN_OPS_H_
