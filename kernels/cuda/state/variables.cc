// Variables of both kinds. The executor brings a variable's value to the kernel's device.
#include "kernels/cuda/array/rows.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/elementwise/arithmetic.h"
#include "kernels/cuda/state/family.h"
#include "kernels/cuda/state/sort_scratch.h"
#include "kernels/state/scatter_kinds.h"
#include "kernels/state/variable_access.h"

namespace thaw::impl::gpu {
namespace {

template <Binary kFunction>
Status ChangeVariable(KernelContext& context) {
  const Tensor& change = context.input(1);
  THAW_ASSIGN_OR_RETURN(Tensor * value, VariableToChangeBy(context, change));
  MapInto(Gpu::Of(context), kFunction, *value, Unaliased(change, *value), *value);
  return PassReferenceOn(context);
}

void RegisterVariableScatters(Registry& registry, const ScatterKind& kind) {
  const auto add = [&](std::string_view family, std::string_view type_attr) {
    GpuOp(registry, Cat(family, kind.name))
        .Only(type_attr, ScatterTypes(kind.mode))
        .Hides(BytesToSortUpdates)
        .SameAsCpu();
  };
  add("Scatter", "T");
  add("ResourceScatter", "dtype");
  if (!kind.has_nd_ops) return;
  add("ScatterNd", "T");
  add("ResourceScatterNd", "T");
}

}  // namespace

void RegisterVariableKernels(Registry& registry) {
  // A variable that holds a list must not drag that list's ops to the CPU.
  for (const char* op : {"VarHandleOp", "ReadVariableOp", "AssignVariableOp"}) {
    GpuOp(registry, op).Only("dtype", kPlain | DType::kVariant).SameAsCpu();
  }
  for (const char* op :
       {"Variable", "VariableV2", "Assign", "TemporaryVariable", "DestroyTemporaryVariable",
        "DestroyResourceOp", "DisableCopyOnRead", "ResourceGather", "ResourceGatherNd"}) {
    GpuOp(registry, op).SameAsCpu();
  }
  for (const char* op : {"VarIsInitializedOp", "IsVariableInitialized"}) {
    GpuOp(registry, op).OnHost("is_initialized").SameAsCpu();
  }
  for (const char* op : {"VariableShape", "CountUpTo", "ResourceCountUpTo"}) {
    GpuOp(registry, op).OnHost("output").SameAsCpu();
  }
  for (const char* op : {"AssignAdd", "AssignAddVariableOp"}) {
    GpuOp(registry, op).Kernel(ChangeVariable<Binary::kAdd>);
  }
  for (const char* op : {"AssignSub", "AssignSubVariableOp"}) {
    GpuOp(registry, op).Kernel(ChangeVariable<Binary::kSub>);
  }
  for (const char* op : {"StridedSliceAssign", "ResourceStridedSliceAssign"}) {
    GpuOp(registry, op).OnHost("begin end strides").SameAsCpu();
  }
  for (const ScatterKind& kind : kScatterKinds) RegisterVariableScatters(registry, kind);
}

}  // namespace thaw::impl::gpu
