// TensorArrays, lists, stacks and optionals. A container is an object on the host, which points to
// items in any memory.
#include "kernels/cuda/containers/family.h"
#include "kernels/cuda/containers/item_op.h"
#include "kernels/cuda/device/op.h"

namespace thaw::impl::gpu {

void RegisterListKernels(Registry& registry) {
  for (const char* version : {"", "V2", "V3"}) {
    for (const char* verb :
         {"", "Write", "Scatter", "Split", "Read", "Gather", "Concat", "Size", "Close", "Grad"}) {
      ShareItemKernels(registry, {Cat("TensorArray", verb, version)});
    }
  }
  ShareItemKernels(registry, {"TensorArrayPack", "TensorArrayUnpack", "TensorArrayGradWithShape"});

  ShareItemKernels(registry, {"EmptyTensorList", "_OperandList", "_JoinOperands",
                              "_SetDeferredItems", "_StackIfAlike"});
  for (const char* verb : {"Reserve", "Resize", "Length", "ElementShape", "GetItem", "SetItem",
                           "PushBack", "PopBack", "FromTensor", "Scatter", "ScatterV2", "Split",
                           "ScatterIntoExistingList", "Stack", "Gather", "Concat", "ConcatV2"}) {
    ShareItemKernels(registry, {Cat("TensorList", verb)});
  }

  for (const char* verb : {"", "Push", "Pop", "Close"}) {
    ShareItemKernels(registry, {Cat("Stack", verb), Cat("Stack", verb, "V2")});
  }
  ShareItemKernels(registry,
                   {"OptionalFromValue", "OptionalNone", "OptionalHasValue", "OptionalGetValue"});
  for (const char* op : {"AddN", "ZerosLike"}) {
    GpuOp(registry, op).Only("T", DType::kVariant).SameAsCpu();
  }
}

}  // namespace thaw::impl::gpu
