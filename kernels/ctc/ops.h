#ifndef THAW_KERNELS_CTC_OPS_H_
#define THAW_KERNELS_CTC_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterCtcOps(Registry& registry);

void RegisterCtcDecoderOps(Registry& registry);
void RegisterCtcLossOps(Registry& registry);
void RegisterEditDistanceOp(Registry& registry);
void RegisterGatherTreeOp(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CTC_OPS_H_
