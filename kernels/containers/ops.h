#ifndef THAW_KERNELS_CONTAINERS_OPS_H_
#define THAW_KERNELS_CONTAINERS_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterContainerOps(Registry& registry);

void RegisterDeferredItemOps(Registry& registry);
void RegisterOptionalOps(Registry& registry);
void RegisterStackOps(Registry& registry);
void RegisterTensorArrayOps(Registry& registry);
void RegisterTensorListItemOps(Registry& registry);
void RegisterTensorListTensorOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTAINERS_OPS_H_
