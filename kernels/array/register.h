// One function for each file of ops in this folder.
#ifndef THAW_KERNELS_ARRAY_REGISTER_H_
#define THAW_KERNELS_ARRAY_REGISTER_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterArrayConcatOps(Registry& registry);
void RegisterArrayDiagonalOps(Registry& registry);
void RegisterArrayFillOps(Registry& registry);
void RegisterArrayGatherOps(Registry& registry);
void RegisterArrayPadOps(Registry& registry);
void RegisterArrayPartitionOps(Registry& registry);
void RegisterArrayReshapeOps(Registry& registry);
void RegisterArrayReverseOps(Registry& registry);
void RegisterArrayScatterOps(Registry& registry);
void RegisterArraySearchOps(Registry& registry);
void RegisterArrayShapeOps(Registry& registry);
void RegisterArraySliceOps(Registry& registry);
void RegisterArraySpaceToBatchOps(Registry& registry);
void RegisterArraySpaceToDepthOps(Registry& registry);
void RegisterArraySplitOps(Registry& registry);
void RegisterArrayTransposeOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_REGISTER_H_
