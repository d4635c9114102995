// The internal ops that the backward half of a graph is made of.
#ifndef THAW_KERNELS_AUTODIFF_OPS_H_
#define THAW_KERNELS_AUTODIFF_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterAutodiffOps(Registry& registry);

void RegisterGradientSums(Registry& registry);
void RegisterItemGradients(Registry& registry);
void RegisterRowGradients(Registry& registry);
void RegisterTapeOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_AUTODIFF_OPS_H_
