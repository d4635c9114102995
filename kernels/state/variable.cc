// Naming a variable, and reading it.
#include "core/op.h"
#include "kernels/state/ops.h"
#include "kernels/state/variable_access.h"

namespace thaw::impl {
namespace {

// The shared name with which TensorFlow asks for a variable that nothing shares.
constexpr std::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

PartialShape DeclaredShape(const OpCall& call) {
  const PartialShape& shape = call.attrs.GetShape("shape");
  // The oldest op spells an unknown shape as a scalar one.
  return call.op->name == "Variable" && shape.rank() == 0 ? PartialShape() : shape;
}

// Pure, so that the handle becomes a constant and plans can tell which variables they write.
class VariableHandle final : public Kernel {
 public:
  explicit VariableHandle(Variable::Kind kind) : kind_(kind) {}

  Status Prepare(PrepareContext& context) override {
    const OpCall& call = context.call();
    const std::string& shared_name = call.attrs.String("shared_name");
    const bool is_shared = !shared_name.empty() && shared_name != kAnonymousName;
    const std::string& name = is_shared ? shared_name : call.name;
    const DType dtype = call.attrs.Type("dtype");
    const DType handle_type = kind_ == Variable::Kind::kResource ? DType::kResource : DType::kRef;
    auto variable = context.state().FindOrCreate<Variable>(
        Cat(handle_type, "/", SharedStateKey(call.attrs, name)), kind_, name, dtype,
        DeclaredShape(call));
    THAW_REQUIRE(variable->dtype() == dtype, "another node shares ", variable->Describe(), " as ",
                 variable->dtype(), ", not ", dtype);
    handle_ = Tensor::Handle(handle_type, std::move(variable));
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    context.SetOutput(0, handle_);
    return OkStatus();
  }

 private:
  Variable::Kind kind_;
  Tensor handle_;
};

// A handle stands for its variable, and has its shape.
Status VariableHandleShape(ShapeContext& context) {
  context.Set(0, DeclaredShape(context.call()));
  return OkStatus();
}

// A new variable each time that it runs. TensorFlow leaves the elements undefined.
Status TemporaryVariable(KernelContext& context) {
  const OpCall& call = context.call();
  const PartialShape& shape = call.attrs.GetShape("shape");
  THAW_REQUIRE(shape.is_complete(), "a temporary variable cannot have the shape ", shape);
  const DType dtype = call.attrs.Type("dtype");
  auto variable = std::make_shared<Variable>(Variable::Kind::kReference, call.name, dtype, shape);
  THAW_RETURN_IF_ERROR(
      variable->Assign(Tensor::Zeros(dtype, shape.dims(), context.device().allocator())));
  context.SetOutput(0, Tensor::Handle(DType::kRef, std::move(variable)));
  return OkStatus();
}

// The variable goes with its last handle, so this only has to keep later updates from the result.
Status DestroyTemporaryVariable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Tensor value, VariableValue(context, 0, context.output_type(0)));
  context.SetOutput(0, value.Clone());
  return OkStatus();
}

Status ReadVariable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Variable* variable,
                        InputVariable(context, 0, context.output_type(0)));
  THAW_ASSIGN_OR_RETURN(Tensor value, variable->Read());
  context.SetOutput(0, std::move(value));
  return OkStatus();
}

Status IsInitialized(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const auto* variable, context.object<Variable>(0, "a variable"));
  const PartialShape& shape = variable->declared_shape();
  const bool needs_no_value = variable->kind() == Variable::Kind::kReference &&
                              shape.is_complete() && shape.dims().num_elements() == 0;
  context.SetOutput(0, Tensor::Scalar(variable->is_initialized() || needs_no_value));
  return OkStatus();
}

Status ShapeOfVariable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const auto* variable, context.object<Variable>(0, "a variable"));
  THAW_RETURN_IF_ERROR(CheckHasValue(*variable));
  context.SetOutput(0, FromDims(variable->Read()->shape(), context.output_type(0)));
  return OkStatus();
}

Status ShapeOfVariableShape(ShapeContext& context) {
  context.Set(0, {context.input(0).rank()});
  return OkStatus();
}

// Handles stay valid, as plans hold them. A table lasts as long as its session.
Status DestroyResource(KernelContext& context) {
  auto* variable = ObjectOf<Variable>(context.input(0));
  if (variable == nullptr) return OkStatus();
  if (!variable->is_initialized() && !context.attrs().Bool("ignore_lookup_error")) {
    return NotFound(variable->Describe(), " has no value to destroy");
  }
  variable->Clear();
  return OkStatus();
}

// Reads never copy here, so there is nothing to disable.
Status DisableCopyOnRead(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const auto* variable, context.object<Variable>(0, "a variable"));
  return variable->Read().status();
}

}  // namespace

void RegisterVariableOps(Registry& registry) {
  constexpr std::string_view kAttrs =
      "dtype: type; shape: shape; container: string = ''; shared_name: string = ''";
  for (const char* name : {"Variable", "VariableV2"}) {
    registry.Op(Cat(name, "() -> (ref: ref dtype)"))
        .Attrs(kAttrs)
        .Shape(VariableHandleShape)
        .Kernel<VariableHandle>(Variable::Kind::kReference);
  }
  registry.Op("VarHandleOp() -> (resource: resource)")
      .Attrs(kAttrs)
      .Attrs("debug_name: string = ''; allowed_devices: list(string) = []")
      .Shape(VariableHandleShape)
      .Kernel<VariableHandle>(Variable::Kind::kResource);
  registry.Op("TemporaryVariable() -> (ref: ref dtype)")
      .Attrs("shape: shape; dtype: type; var_name: string = ''")
      .Traits(kStateful)
      .Shape(VariableHandleShape)
      .Kernel(TemporaryVariable);
  registry.Op("DestroyTemporaryVariable(ref: ref T) -> (value: T)")
      .Attrs("T: type; var_name: string")
      .Traits(kReadsState)
      .Shape(SameAsInput<0>)
      .Kernel(DestroyTemporaryVariable);
  registry.Op("ReadVariableOp(resource: resource) -> (value: dtype)")
      .Attrs("dtype: type")
      .Traits(kReadsVariable)
      .Shape(SameAsInput<0>)
      .Kernel(ReadVariable);
  registry.Op("VarIsInitializedOp(resource: resource) -> (is_initialized: bool)")
      .Traits(kReadsState)
      .Shape(ScalarShapes)
      .Kernel(IsInitialized);
  registry.Op("IsVariableInitialized(ref: ref dtype) -> (is_initialized: bool)")
      .Attrs("dtype: type")
      .Traits(kReadsState)
      .Shape(ScalarShapes)
      .Kernel(IsInitialized);
  registry.Op("VariableShape(input: resource) -> (output: out_type)")
      .Attrs("out_type: indices = int32")
      .Traits(kReadsState)
      .Shape(ShapeOfVariableShape)
      .Kernel(ShapeOfVariable);
  registry.Op("DestroyResourceOp(resource: resource) -> ()")
      .Attrs("ignore_lookup_error: bool = true")
      .Traits(kWritesState)
      .Shape(UnknownShapes)
      .Kernel(DestroyResource);
  registry.Op("DisableCopyOnRead(resource: resource) -> ()")
      .Traits(kReadsState)
      .Shape(UnknownShapes)
      .Kernel(DisableCopyOnRead);
}

}  // namespace thaw::impl
