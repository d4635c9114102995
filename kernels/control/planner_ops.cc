// The ops that passes add on the way to a plan. No file may use them.
#include "core/op.h"
#include "kernels/control/ops.h"

namespace thaw::impl {

void RegisterPlannerOps(Registry& registry) {
  const auto add = [&](std::string_view signature, std::string_view attrs = "",
                       OpTraits traits = kPure, ShapeFunction shape = UnknownShapes) {
    OpBuilder op = registry.Op(signature);
    if (!attrs.empty()) op.Attrs(attrs);
    op.Traits(traits | kHandledByExecutor).Shape(shape);
  };
  // How a tensor selects one of `choices`: as a Switch, an If or a Case does, or as the
  // value_index of a Merge says whether the Merge has a value.
  const std::string test = "test: {'bool', 'truth', 'index', 'not_negative'}; choices: int >= 1";

  add("_Feed() -> (value: T)", "T: type; shape: shape");
  add("_Fetch(value: T) -> (result: T)", "T: type");
  // Stands for a node that cannot be bound to an op, until checking reports it.
  add("_Unusable()");
  // Stands for a node whose guard cannot hold. Its outputs stay empty.
  add("_Never()");
  add("_Deref(reference: ref T) -> (value: T)", "T: type", kReadsVariable, SameAsInput);

  // The results of a call, marked as having the function `gradient` for their gradient.
  add("_DeclaredGradient(results: Tresults, arguments: Targuments) -> (outputs: Tresults)",
      "Tresults: list(type); Targuments: list(type); gradient: func", kPure, ShapesOfInputs);

  // A Switch with any number of outputs. Inlining makes it, and structuring removes it.
  add("_Switch(data: T, selector: S) -> (outputs: choices * T)", "T: type; S: type; " + test, kPure,
      SameAsInput);
  // Makes the choice that guards refer to.
  add("_Branch(selector: T)", "T: type; " + test);
  // Has a value only where its guard held. Merge, `_Carry` and `_Exit` read nothing else.
  add("_Hold(value: ref T) -> (held: ref T)", "T: type");
  // A loop's variable: `initial` at first, then what `next` held in the iteration before.
  add("_Carry(initial: T, next: T) -> (current: T)", "T: type");
  // Asks for another iteration of its loop.
  add("_Repeat()");
  // After a loop, what a `_Hold` inside it last held.
  add("_Exit(held: T) -> (value: T)", "T: type");
  // The value, in the memory of this node's device.
  add("_Copy(value: T) -> (copy: T)", "T: type", kPure, SameAsInput);
}

}  // namespace thaw::impl
