#ifndef THAW_KERNELS_PRODUCT_OPS_H_
#define THAW_KERNELS_PRODUCT_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterProductOps(Registry& registry);

void RegisterMatMulOps(Registry& registry);
void RegisterMatMulAheadOps(Registry& registry);
void RegisterMatMulLaterOps(Registry& registry);
void RegisterConv2DOps(Registry& registry);
void RegisterConvolutionPairOp(Registry& registry);  // One of the Conv2D ops.
void RegisterEinsumOp(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_OPS_H_
