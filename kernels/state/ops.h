#ifndef THAW_KERNELS_STATE_OPS_H_
#define THAW_KERNELS_STATE_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterStateOps(Registry& registry);

void RegisterAssignOps(Registry& registry);
void RegisterVariableOps(Registry& registry);
void RegisterVariableSliceOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_STATE_OPS_H_
