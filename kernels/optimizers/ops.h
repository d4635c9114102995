#ifndef THAW_KERNELS_OPTIMIZERS_OPS_H_
#define THAW_KERNELS_OPTIMIZERS_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterOptimizerOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_OPTIMIZERS_OPS_H_
