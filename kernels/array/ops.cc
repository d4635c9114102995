#include "kernels/array/ops.h"

#include "kernels/array/register.h"

namespace thaw::impl {

void RegisterArrayOps(Registry& registry) {
  RegisterArrayConcatOps(registry);
  RegisterArrayDiagonalOps(registry);
  RegisterArrayFillOps(registry);
  RegisterArrayGatherOps(registry);
  RegisterArrayPadOps(registry);
  RegisterArrayPartitionOps(registry);
  RegisterArrayReshapeOps(registry);
  RegisterArrayReverseOps(registry);
  RegisterArrayScatterOps(registry);
  RegisterArraySearchOps(registry);
  RegisterArrayShapeOps(registry);
  RegisterArraySliceOps(registry);
  RegisterArraySpaceToBatchOps(registry);
  RegisterArraySpaceToDepthOps(registry);
  RegisterArraySplitOps(registry);
  RegisterArrayTransposeOps(registry);
}

}  // namespace thaw::impl
