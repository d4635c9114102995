// Changing the whole of a variable.
#include "core/op.h"
#include "kernels/array/scatter.h"
#include "kernels/state/ops.h"
#include "kernels/state/variable_access.h"

namespace thaw::impl {
namespace {

// The shape that `validate_shape` holds an assignment to.
PartialShape ShapeToKeep(const Variable& variable) {
  if (variable.is_initialized()) return variable.Read()->shape();
  return variable.kind() == Variable::Kind::kReference ? variable.declared_shape() : PartialShape();
}

Status AssignVariable(KernelContext& context) {
  const Tensor& value = context.input(1);
  THAW_ASSIGN_OR_RETURN(Variable * variable, InputVariable(context, 0, value.dtype()));
  if (context.attrs().Bool("validate_shape")) {
    const PartialShape shape = ShapeToKeep(*variable);
    THAW_REQUIRE(shape.IsCompatibleWith(value.shape()), variable->Describe(), " has shape ", shape,
                 ", so it cannot be assigned a value of shape ", value.shape());
  }
  THAW_RETURN_IF_ERROR(variable->Assign(context.TakeInput(1)));
  return PassReferenceOn(context);
}

template <ScatterMode kMode>
Status CombineWithVariable(KernelContext& context) {
  const Tensor& change = context.input(1);
  THAW_ASSIGN_OR_RETURN(Tensor * value, VariableToChangeBy(context, change));
  // The whole variable is the one row of a scatter.
  const Shape row = {1, change.size()};
  Tensor target = value->Reshaped(row);
  THAW_RETURN_IF_ERROR(ScatterRows(target, Tensor::Zeros(DType::kInt64, {1}),
                                   Unaliased(change, target).Reshaped(row), kMode));
  return PassReferenceOn(context);
}

Status CountUpTo(KernelContext& context) {
  const DType dtype = context.output_type(0);
  THAW_ASSIGN_OR_RETURN(Tensor * value, VariableToUpdate(context, 0, dtype));
  THAW_ASSIGN_OR_RETURN(const int64_t count, IntScalar(value->OnHost(), "the counter"));
  const int64_t limit = context.attrs().Int("limit");
  if (count >= limit) return OutOfRange("the counter has reached its limit of ", limit);
  context.SetOutput(0, Convert(Tensor::Scalar(count), dtype));
  CopyElements(Convert(Tensor::Scalar(count + 1), dtype), 0, *value, 0, 1);
  return OkStatus();
}

void RegisterArithmeticAssign(Registry& registry, std::string_view name, KernelFunction kernel) {
  registry.Op(Cat(name, "(ref: ref T, value: T) -> (output_ref: ref T)"))
      .Attrs("T: {numbers, quantized}; use_locking: bool = false")
      .Traits(kWritesState)
      .Shape(SameAsInput<0>)
      .Gradient(NoGradient)
      .Kernel(kernel);
  registry.Op(Cat(name, "VariableOp(resource: resource, value: dtype) -> ()"))
      .Attrs("dtype: {numbers, quantized}")
      .Traits(kWritesState)
      .Shape(UnknownShapes)
      .Gradient(NoGradient)
      .Kernel(kernel);
}

}  // namespace

void RegisterAssignOps(Registry& registry) {
  registry.Op("Assign(ref: ref T, value: T) -> (output_ref: ref T)")
      .Attrs("T: type; validate_shape: bool = true; use_locking: bool = true")
      .Traits(kWritesState)
      .Shape(SameAsInput<1>)
      .Gradient(NoGradient)
      .Kernel(AssignVariable);
  registry.Op("AssignVariableOp(resource: resource, value: dtype) -> ()")
      .Attrs("dtype: type; validate_shape: bool = false")
      .Traits(kWritesState)
      .Shape(UnknownShapes)
      .Gradient(NoGradient)
      .Kernel(AssignVariable);
  RegisterArithmeticAssign(registry, "AssignAdd", CombineWithVariable<ScatterMode::kAdd>);
  RegisterArithmeticAssign(registry, "AssignSub", CombineWithVariable<ScatterMode::kSub>);
  for (const char* signature : {"CountUpTo(ref: ref T) -> (output: T)",
                                "ResourceCountUpTo(resource: resource) -> (output: T)"}) {
    registry.Op(signature)
        .Attrs("limit: int; T: indices")
        .Traits(kWritesState)
        .Shape(ScalarShapes)
        .Kernel(CountUpTo);
  }
}

}  // namespace thaw::impl
