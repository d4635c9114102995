// Stacks: where a TF1 loop keeps the values that its gradient loop needs.
#include "core/op.h"
#include "kernels/containers/items.h"
#include "kernels/containers/ops.h"

namespace thaw::impl {
namespace {

// Belongs to one run, and so to one thread.
struct TensorStack final : Object {
  std::string Describe() const override { return Cat("a stack of ", dtype); }

  DType dtype = DType::kInvalid;
  int64_t max_size = -1;  // Negative for no limit.
  bool is_closed = false;
  std::vector<Tensor> items;
};

StatusOr<TensorStack*> OpenStack(KernelContext& context, DType dtype) {
  THAW_ASSIGN_OR_RETURN(auto* stack, context.object<TensorStack>(0, "a stack"));
  THAW_REQUIRE(!stack->is_closed, "the stack has been closed");
  THAW_REQUIRE(stack->dtype == dtype, "the stack holds ", stack->dtype, ", not ", dtype);
  return stack;
}

Status CreateStack(KernelContext& context) {
  auto stack = std::make_shared<TensorStack>();
  stack->dtype = context.attrs().Type("elem_type");
  if (context.num_inputs() > 0) {
    THAW_ASSIGN_OR_RETURN(stack->max_size, IntScalar(context.input(0), "max_size"));
  }
  context.SetOutput(0, Tensor::Handle(DType::kResource, std::move(stack)));
  return OkStatus();
}

Status PushOntoStack(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorStack * stack, OpenStack(context, context.output_type(0)));
  THAW_REQUIRE(std::ssize(stack->items) != stack->max_size, "the stack is full at ",
               Count(stack->max_size, "item"));
  context.SetOutput(0, stack->items.emplace_back(context.TakeInput(1)));
  return OkStatus();
}

Status PopFromStack(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorStack * stack, OpenStack(context, context.output_type(0)));
  THAW_REQUIRE(!stack->items.empty(), "cannot pop from an empty stack");
  OutputItem(context, 0, std::move(stack->items.back()));
  stack->items.pop_back();
  return OkStatus();
}

Status CloseStack(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(auto* stack, context.object<TensorStack>(0, "a stack"));
  stack->is_closed = true;
  stack->items.clear();
  return OkStatus();
}

void RegisterStackVersion(Registry& registry, std::string_view version, std::string_view handle,
                          std::string_view inputs) {
  registry.Op(Cat("Stack", version, "(", inputs, ") -> (", handle, ")"))
      .Attrs("elem_type: type; stack_name: string = ''")
      .Traits(kStateful)
      .Shape(UnknownShapes)
      .Kernel(CreateStack);
  registry.Op(Cat("StackPush", version, "(", handle, ", elem: T) -> (output: T)"))
      .Attrs("T: type; swap_memory: bool = false")
      .Traits(kSideEffect)
      .Shape(SameAsInput<1>)
      .Kernel(PushOntoStack);
  registry.Op(Cat("StackPop", version, "(", handle, ") -> (elem: elem_type)"))
      .Attrs("elem_type: type")
      .Traits(kSideEffect)
      .Shape(UnknownShapes)
      .Kernel(PopFromStack);
  registry.Op(Cat("StackClose", version, "(", handle, ") -> ()"))
      .Traits(kSideEffect)
      .Shape(UnknownShapes)
      .Kernel(CloseStack);
}

}  // namespace

void RegisterStackOps(Registry& registry) {
  RegisterStackVersion(registry, "", "handle: ref string", "");
  RegisterStackVersion(registry, "V2", "handle: resource", "max_size: int32");
}

}  // namespace thaw::impl
