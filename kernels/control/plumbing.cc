// Sources of tensors, ops that pass them on, and Assert.
#include <algorithm>

#include "core/op.h"
#include "kernels/control/ops.h"

namespace thaw::impl {
namespace {

Status ForwardInputs(KernelContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) context.SetOutput(i, context.TakeInput(i));
  return OkStatus();
}

// Its input may be the memory of a reference variable, which a later update would change.
Status Snapshot(KernelContext& context) {
  Tensor input = context.TakeInput(0);
  context.SetOutput(0, input.is_exclusive() ? std::move(input) : input.Clone());
  return OkStatus();
}

Status UnfedPlaceholder(KernelContext& context) {
  return InvalidArgument("it must be fed: ", context.output_type(0), " ",
                         context.attrs().GetShape("shape"));
}

// Stands for a result of the branch not taken, so only its dtype and rank can matter.
Status FakeParam(KernelContext& context) {
  Shape shape = context.attrs().GetShape("shape").dims();
  for (int64_t& size : shape) size = std::max<int64_t>(size, 0);
  context.SetOutput(0, Tensor::Zeros(context.output_type(0), std::move(shape)));
  return OkStatus();
}

Status PreventGradient(GradientContext& context) {
  return InvalidArgument("the graph forbids it. ", context.attrs().String("message"));
}

Status DeclaredShape(ShapeContext& context) {
  context.Set(0, context.attrs().GetShape("shape"));
  return OkStatus();
}

Status ConstShape(ShapeContext& context) {
  context.Set(0, context.attrs().GetTensor("value").shape());
  return OkStatus();
}

std::string AssertedElement(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) return tensor.data<std::string>()[index];
  if (tensor.dtype() == DType::kBool) return Cat(tensor.data<bool>()[index]);
  if (kIntegers.contains(tensor.dtype())) return Cat(IntAt(tensor, index));
  return kFloats.contains(tensor.dtype()) ? Cat(RealAt(tensor, index)) : "?";
}

Status Assert(KernelContext& context) {
  const Tensor& condition = context.input(0);
  THAW_REQUIRE(condition.size() == 1, "the condition must be a scalar, but is ", condition);
  if (condition.scalar<bool>()) return OkStatus();
  const int64_t limit = context.attrs().Int("summarize");
  std::string message = "assertion failed:";
  for (int i = 1; i < context.num_inputs(); ++i) {
    const Tensor& data = context.input(i);
    std::vector<std::string> shown;
    for (int64_t at = 0; at < data.size() && (limit < 0 || at < limit); ++at) {
      shown.push_back(AssertedElement(data, at));
    }
    message += Cat(" [", Join(shown, " "), std::ssize(shown) < data.size() ? " ...]" : "]");
  }
  return InvalidArgument(message);
}

}  // namespace

void RegisterPlumbingOps(Registry& registry) {
  registry.Op("NoOp()").Traits(kHandledByExecutor).Shape(UnknownShapes);
  registry.Op("Const() -> (output: dtype)")
      .Attrs("value: tensor; dtype: type")
      .Traits(kHandledByExecutor)
      .Shape(ConstShape);
  for (const char* name : {"Placeholder", "PlaceholderV2"}) {
    registry.Op(Cat(name, "() -> (output: dtype)"))
        .Attrs("dtype: type; shape: shape = ?")
        .Traits(kStateful)
        .Shape(DeclaredShape)
        .Kernel(UnfedPlaceholder);
  }
  registry.Op("FakeParam() -> (output: dtype)")
      .Attrs("dtype: type; shape: shape")
      .Shape(DeclaredShape)
      .Kernel(FakeParam);

  const auto add_forwarder = [&](std::string_view signature, std::string_view attrs,
                                 GradientFunction gradient = PassGradients) {
    registry.Op(signature)
        .Attrs(attrs)
        .Traits(kForwards)
        .Shape(ShapesOfInputs)
        .Gradient(gradient)
        .Kernel(ForwardInputs);
  };
  add_forwarder("Identity(input: T) -> (output: T)", "T: type");
  add_forwarder("IdentityN(input: T) -> (output: T)", "T: list(type) >= 1");
  add_forwarder("RefIdentity(input: ref T) -> (output: ref T)", "T: type");
  add_forwarder("StopGradient(input: T) -> (output: T)", "T: type", NoGradient);
  add_forwarder("GuaranteeConst(input: T) -> (output: T)", "T: type");
  add_forwarder("PreventGradient(input: T) -> (output: T)", "T: type; message: string = ''",
                PreventGradient);
  registry.Op("PlaceholderWithDefault(input: dtype) -> (output: dtype)")
      .Attrs("dtype: type; shape: shape")
      .Traits(kForwards)
      .Shape(DeclaredShape)
      .Kernel(ForwardInputs);
  registry.Op("Snapshot(input: T) -> (output: T)")
      .Attrs("T: type")
      .Shape(SameAsInput)
      .Gradient(PassGradients)
      .Kernel(Snapshot);

  registry.Op("Assert(condition: bool, data: T)")
      .Attrs("T: list(type) >= 1; summarize: int = 3")
      .Traits(kSideEffect)
      .Shape(UnknownShapes)
      .Kernel(Assert);
}

}  // namespace thaw::impl
