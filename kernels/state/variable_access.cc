#include "kernels/state/variable_access.h"

namespace thaw::impl {

std::string SharedStateKey(const Attrs& attrs, std::string_view shared_name) {
  const std::string& container = attrs.String("container");
  return Cat(container.empty() ? "localhost" : container.c_str(), "/", shared_name);
}

StatusOr<Variable*> InputVariable(KernelContext& context, int index, DType dtype) {
  THAW_ASSIGN_OR_RETURN(auto* variable, context.object<Variable>(index, "a variable"));
  THAW_REQUIRE(variable->dtype() == dtype, variable->Describe(), " holds ", variable->dtype(),
               ", not ", dtype);
  return variable;
}

Status CheckHasValue(const Variable& variable) {
  if (variable.is_initialized()) return OkStatus();
  const Status status = variable.Read().status();
  // To TensorFlow, a resource does not exist before its first assignment.
  return variable.kind() == Variable::Kind::kResource ? NotFound(MessageOf(status)) : status;
}

StatusOr<Tensor> VariableValue(KernelContext& context, int index, DType dtype) {
  THAW_ASSIGN_OR_RETURN(const Variable* variable, InputVariable(context, index, dtype));
  THAW_RETURN_IF_ERROR(CheckHasValue(*variable));
  return variable->Read();
}

StatusOr<Tensor*> VariableToUpdate(KernelContext& context, int index, DType dtype) {
  THAW_ASSIGN_OR_RETURN(Variable * variable, InputVariable(context, index, dtype));
  THAW_RETURN_IF_ERROR(CheckHasValue(*variable));
  return variable->Update();
}

StatusOr<Tensor*> VariableToChangeBy(KernelContext& context, const Tensor& change) {
  THAW_ASSIGN_OR_RETURN(Tensor * value, VariableToUpdate(context, 0, change.dtype()));
  THAW_REQUIRE(value->shape() == change.shape(), "cannot update a variable of shape ",
               value->shape(), " by a value of shape ", change.shape());
  return value;
}

Tensor Unaliased(const Tensor& input, const Tensor& target) {
  const auto offset = reinterpret_cast<uintptr_t>(input.data<void>()) -
                      reinterpret_cast<uintptr_t>(target.data<void>());
  return offset < target.bytes() ? input.Clone() : input;
}

Status PassReferenceOn(KernelContext& context) {
  if (context.num_outputs() > 0) context.SetOutput(0, context.TakeInput(0));
  return OkStatus();
}

}  // namespace thaw::impl
