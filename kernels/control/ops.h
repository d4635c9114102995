#ifndef THAW_KERNELS_CONTROL_OPS_H_
#define THAW_KERNELS_CONTROL_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterControlOps(Registry& registry);

void RegisterPlumbingOps(Registry& registry);
void RegisterFlowOps(Registry& registry);
void RegisterPlannerOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTROL_OPS_H_
