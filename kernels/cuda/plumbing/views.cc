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
  for (const char* op : {"Squeeze", "EnsureShape", "Bitcast", "DeepCopy", "_IndexVectors"})
    GpuOp(registry, op).SameAsCpu();
  for (const char* op : {"Shape", "ShapeN", "Size", "Rank"}) {
    GpuOp(registry, op).Only("T", kPassable).OnHost("output").SameAsCpu();
  }
  GpuOp(registry, "BroadcastArgs").OnHost("s0 s1 r0").SameAsCpu();
  GpuOp(registry, "BroadcastGradientArgs").OnHost("s0 s1 r0 r1").SameAsCpu();
  GpuOp(registry, "ConcatOffset").OnHost("concat_dim shape offset").SameAsCpu();
  GpuOp(registry, "InvertPermutation").OnHost("x y").SameAsCpu();
}

}  // namespace thaw::impl::gpu
