// Variables of both kinds. The executor brings a variable's value to the kernel's device.
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/state/family.h"

namespace thaw::impl::gpu {

void RegisterVariableKernels(Registry& registry) {
  for (const char* op : {"Variable", "VariableV2", "VarHandleOp", "ReadVariableOp", "Assign",
                         "AssignVariableOp", "DestroyResourceOp", "DisableCopyOnRead"}) {
    GpuOp(registry, op).SameAsCpu();
  }
  for (const char* op : {"VarIsInitializedOp", "IsVariableInitialized"}) {
    GpuOp(registry, op).OnHost("is_initialized").SameAsCpu();
  }
  for (const char* op : {"VariableShape", "CountUpTo", "ResourceCountUpTo"}) {
    GpuOp(registry, op).OnHost("output").SameAsCpu();
  }
}

}  // namespace thaw::impl::gpu
