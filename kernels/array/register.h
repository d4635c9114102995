// One function for each file of ops in this folder.
#ifndef THAW_KERNELS_ARRAY_REGISTER_H_
#define THAW_KERNELS_ARRAY_REGISTER_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterArrayGatherOps(Registry& registry);
void RegisterArrayScatterOps(Registry& registry);
void RegisterArraySliceOps(Registry& registry);
void RegisterArrayTransposeOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_REGISTER_H_
