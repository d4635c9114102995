#ifndef THAW_KERNELS_ACTIVATION_OPS_H_
#define THAW_KERNELS_ACTIVATION_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterActivationOps(Registry& registry);

// One for each file of ops.
void RegisterBias(Registry& registry);
void RegisterLosses(Registry& registry);
void RegisterRectifiers(Registry& registry);
void RegisterSoftmax(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ACTIVATION_OPS_H_
