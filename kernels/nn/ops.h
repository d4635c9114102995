#ifndef THAW_KERNELS_NN_OPS_H_
#define THAW_KERNELS_NN_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterNnOps(Registry& registry);

// Its parts.
void RegisterBatchNormOps(Registry& registry);
void RegisterOtherConvolutionOps(Registry& registry);
void RegisterLocalResponseOps(Registry& registry);
void RegisterPatchOps(Registry& registry);
void RegisterPoolOps(Registry& registry);
void RegisterPoolBackwardOps(Registry& registry);
void RegisterTopKOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_NN_OPS_H_
