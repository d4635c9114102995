#ifndef THAW_KERNELS_LINALG_OPS_H_
#define THAW_KERNELS_LINALG_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterLinalgOps(Registry& registry);

// Its parts.
void RegisterOrthogonalOps(Registry& registry);
void RegisterSolveOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_LINALG_OPS_H_
