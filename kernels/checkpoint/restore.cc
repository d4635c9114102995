// Ops that read tensors from a checkpoint. Each takes both V1 and V2.
#include "core/io/checkpoint.h"
#include "core/op.h"
#include "kernels/checkpoint/ops.h"

namespace thaw::impl {
namespace {

constexpr int kPathInput = 0;
constexpr int kKeysInput = 1;
constexpr int kSlicesInput = 2;  // Restore has none.

Status RestoredShapes(ShapeContext& context) {
  const Tensor* slices =
      context.num_inputs() > kSlicesInput ? context.value(kSlicesInput) : nullptr;
  if (slices == nullptr || slices->dtype() != DType::kString ||
      slices->size() != context.num_outputs()) {
    return OkStatus();
  }
  for (int i = 0; i < context.num_outputs(); ++i) {
    const StatusOr<SliceSpec> spec = ParseSliceSpec(slices->data<std::string>()[i]);
    if (spec.ok()) context.Set(i, spec->slice.shape);
  }
  return OkStatus();
}

Status RestoreOutput(KernelContext& context, const Checkpoint& checkpoint, int index) {
  const std::string& key = context.input(kKeysInput).data<std::string>()[index];
  std::optional<SliceSpec> spec;
  if (context.num_inputs() > kSlicesInput) {
    const std::string& text = context.input(kSlicesInput).data<std::string>()[index];
    if (!text.empty()) {
      THAW_ASSIGN_OR_RETURN(spec, ParseSliceSpec(text));
    }
  }
  THAW_ASSIGN_OR_RETURN(Tensor tensor, checkpoint.Read(key, spec));
  THAW_REQUIRE(tensor.dtype() == context.output_type(index), "'", key, "' is ", tensor.dtype(),
               " in the checkpoint, not ", context.output_type(index));
  context.SetOutput(index, std::move(tensor));
  return OkStatus();
}

Status RestoreTensors(KernelContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) {
    const int wanted = i == kPathInput ? 1 : context.num_outputs();
    THAW_REQUIRE(context.input(i).size() == wanted, context.call().input_arg(i).name, " must have ",
                 Count(wanted, "element"), ", but is ", context.input(i));
  }
  THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                        Checkpoint::OpenWithin(context.input(kPathInput).scalar<std::string>(),
                                               context.state().files()));
  for (int i = 0; i < context.num_outputs(); ++i) {
    THAW_RETURN_IF_ERROR(RestoreOutput(context, checkpoint, i));
  }
  return OkStatus();
}

}  // namespace

void RegisterRestoreOps(Registry& registry) {
  const auto add = [&](std::string_view signature, std::string_view attrs) {
    registry.Op(signature)
        .Attrs(attrs)
        .Traits(kStateful)
        .Shape(RestoredShapes)
        .Kernel(RestoreTensors);
  };
  add("RestoreV2(prefix: string, tensor_names: string, shape_and_slices: string) -> "
      "(tensors: dtypes)",
      "dtypes: list(type) >= 1");
  add("Restore(file_pattern: string, tensor_name: string) -> (tensor: dt)",
      "dt: type; preferred_shard: int = -1");
  add("RestoreSlice(file_pattern: string, tensor_name: string, shape_and_slice: string) -> "
      "(tensor: dt)",
      "dt: type; preferred_shard: int = -1");
}

}  // namespace thaw::impl
