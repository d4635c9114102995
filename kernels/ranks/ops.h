#ifndef THAW_KERNELS_RANKS_OPS_H_
#define THAW_KERNELS_RANKS_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterRankOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RANKS_OPS_H_
