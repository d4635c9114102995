// Loops, conditionals and calls, as files spell them. None has a kernel: see graph/inline.h
// and graph/passes/structure.h.
#include "core/op.h"
#include "kernels/control/ops.h"

namespace thaw::impl {
namespace {

Status MergeShape(ShapeContext& context) {
  PartialShape shape = context.input(0);
  for (int i = 1; i < context.num_inputs(); ++i) shape = CommonShape(shape, context.input(i));
  context.Set(0, shape);
  context.Set(1, PartialShape::Scalar());
  return OkStatus();
}

void RegisterDataflowOps(Registry& registry, std::string_view prefix, std::string_view ref) {
  const auto add = [&](const std::string& signature, std::string_view attrs, ShapeFunction shape) {
    registry.Op(Cat(prefix, signature)).Attrs(attrs).Traits(kHandledByExecutor).Shape(shape);
  };
  const std::string one_to_one = Cat("(data: ", ref, "T) -> (output: ", ref, "T)");
  add("Enter" + one_to_one,
      "T: type; frame_name: string; is_constant: bool = false; parallel_iterations: int = 10",
      SameAsInput);
  add("Exit" + one_to_one, "T: type", SameAsInput);
  add("NextIteration" + one_to_one, "T: type", SameAsInput);
  add(Cat("Switch(data: ", ref, "T, pred: bool) -> (output_false: ", ref, "T, output_true: ", ref,
          "T)"),
      "T: type", SameAsInput);
  add(Cat("Merge(inputs: ", ref, "N * T) -> (output: ", ref, "T, value_index: int32)"),
      "T: type; N: int >= 1", MergeShape);
}

void RegisterFunctionalOps(Registry& registry) {
  const auto add = [&](const std::string& signature, std::string_view attrs) {
    registry.Op(signature).Attrs(attrs).Traits(kHandledByExecutor).Shape(UnknownShapes);
  };
  const std::string lists = "Tin: list(type) >= 0; Tout: list(type) >= 0; ";
  const std::string shapes = "; output_shapes: list(shape) = []";
  for (const char* prefix : {"", "Stateless"}) {
    add(Cat(prefix, "If(cond: Tcond, input: Tin) -> (output: Tout)"),
        Cat("Tcond: type; ", lists, "then_branch: func; else_branch: func", shapes));
    add(Cat(prefix, "Case(branch_index: int32, input: Tin) -> (output: Tout)"),
        Cat(lists, "branches: list(func) >= 1", shapes));
    add(Cat(prefix, "While(input: T) -> (output: T)"),
        Cat("T: list(type) >= 0; cond: func; body: func", shapes,
            "; parallel_iterations: int = 10"));
  }
  add("SymbolicGradient(input: Tin) -> (output: Tout)", lists + "f: func");
  // The gradients of `ys`, weighted by `seeds` or else by ones; see graph/autodiff/gradients.h.
  // Those at the positions in `sparse` are only some rows, and have `indices`.
  add("ThawGradient(ys: Tys, seeds: Tseeds, xs: ref Txs) -> (gradients: Tgradients, indices: N * "
      "int64)",
      "Tys: list(type); Tseeds: list(type) = []; Txs: list(type); Tgradients: list(type) = []; "
      "N: int >= 0 = 0; sparse: list(int) = []; path: list(string) = []");
  for (const char* prefix : {"", "Stateful"}) {
    add(Cat(prefix, "PartitionedCall(args: Tin) -> (output: Tout)"),
        lists +
            "f: func; config: string = ''; config_proto: string = ''; executor_type: string = ''");
  }
}

}  // namespace

void RegisterFlowOps(Registry& registry) {
  RegisterDataflowOps(registry, "", "");
  RegisterDataflowOps(registry, "Ref", "ref ");
  registry.Op("LoopCond(input: bool) -> (output: bool)")
      .Traits(kHandledByExecutor)
      .Shape(ScalarShapes);
  registry.Op("ControlTrigger()").Traits(kHandledByExecutor).Shape(UnknownShapes);
  RegisterFunctionalOps(registry);
}

}  // namespace thaw::impl
