// Ops that only look at shapes or pass memory on, so that their CPU kernels serve a GPU too.
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/plumbing/family.h"

namespace thaw::impl::gpu {

void RegisterPlumbingKernels(Registry& registry) {
  constexpr DTypeSet kPassable = kAnyType - DType::kString;
  for (const char* op : {"Identity", "IdentityN", "RefIdentity", "StopGradient", "GuaranteeConst",
                         "PreventGradient", "Snapshot"}) {
    GpuOp(registry, op).Only("T", kPassable).SameAsCpu();
  }
  GpuOp(registry, "PlaceholderWithDefault").SameAsCpu();
  GpuOp(registry, "Reshape").OnHost("shape").SameAsCpu();
  GpuOp(registry, "ExpandDims").OnHost("dim").SameAsCpu();
  for (const char* op : {"Squeeze", "EnsureShape", "Bitcast"}) GpuOp(registry, op).SameAsCpu();
  for (const char* op : {"Shape", "ShapeN", "Size", "Rank"}) {
    GpuOp(registry, op).OnHost("output").SameAsCpu();
  }
}

}  // namespace thaw::impl::gpu
