// Tapes: where a loop keeps the values that its backward loop needs.
#include <shared_mutex>

#include "core/op.h"
#include "core/variable.h"
#include "kernels/autodiff/ops.h"
#include "kernels/containers/items.h"

namespace thaw::impl {
namespace {

// Belongs to one run, and so to one thread.
struct Tape final : Object {
  std::string Describe() const override { return "a tape"; }

  std::vector<Tensor> values;
};

Status NewTape(KernelContext& context) {
  context.SetOutput(0, Tensor::Handle(DType::kResource, std::make_shared<Tape>()));
  return OkStatus();
}

Status PushOntoTape(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(auto* tape, context.object<Tape>(0, "a tape"));
  Tensor value = context.TakeInput(1);
  // What is popped is no reference, so a reference variable gives its value now.
  if (value.dtype() == DType::kRef && ObjectOf<Variable>(value) != nullptr) {
    const std::shared_lock reading(context.state().state_mutex());
    THAW_ASSIGN_OR_RETURN(value, ObjectOf<Variable>(value)->Read());
  }
  tape->values.push_back(std::move(value));
  return OkStatus();
}

Status PopFromTape(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(auto* tape, context.object<Tape>(0, "a tape"));
  THAW_REQUIRE(!tape->values.empty(), "cannot pop from an empty tape");
  const Tensor& value = OutputItem(context, 0, std::move(tape->values.back()));
  tape->values.pop_back();
  // Old graphs declare the handles of their containers as strings.
  const DType wanted = context.output_type(0);
  THAW_REQUIRE(
      value.dtype() == wanted || (wanted == DType::kString && kHandles.contains(value.dtype())),
      "the tape holds ", value, ", not ", wanted);
  return OkStatus();
}

}  // namespace

void RegisterTapeOps(Registry& registry) {
  registry.Op("_Tape() -> (tape: resource)").Traits(kStateful).Shape(ScalarShapes).Kernel(NewTape);
  // No side effect: a push is pruned along with its pop.
  registry.Op("_Push(tape: resource, value: ref T) -> ()")
      .Attrs("T: type")
      .Traits(kStateful)
      .Shape(UnknownShapes)
      .Kernel(PushOntoTape);
  registry.Op("_Pop(tape: resource) -> (value: T)")
      .Attrs("T: type")
      .Traits(kStateful)
      .Shape(UnknownShapes)
      .Kernel(PopFromTape);
}

}  // namespace thaw::impl
