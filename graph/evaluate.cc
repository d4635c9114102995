#include "graph/evaluate.h"

#include <algorithm>
#include <utility>

#include "core/convert.h"
#include "core/mapped_tensors.h"

namespace thaw::impl {

StatusOr<std::vector<Tensor>> Evaluator::Evaluate(const OpCall& call,
                                                  std::vector<Tensor> inputs) const {
  const KernelLookup lookup = registry.FindKernel(call.op->name, kCpu, call.attrs);
  if (lookup.kernel == nullptr || !lookup.kernel->factory) {
    return ExplainMiss(lookup, call.op->name, kCpu);
  }
  THAW_RETURN_IF_ERROR(CheckStringsAreNotHandles(call, [&](int i) { return inputs[i].dtype(); }));
  const std::unique_ptr<Kernel> kernel = lookup.kernel->Create(call);
  // No input is offered as a constant: packing would not pay for one run.
  PrepareContext context(call, host, state, std::vector<const Tensor*>(inputs.size()));
  THAW_RETURN_IF_ERROR(Catching([&] {
    if (!call.op->Is(kShapeOnly))
      for (Tensor& input : inputs) input = Unmapped(input, &host.pool());
    return kernel->Prepare(context);
  }));
  return RunKernel(*kernel, call, host, state, std::move(inputs));
}

Status CheckStringsAreNotHandles(const OpCall& call, absl::FunctionRef<DType(int)> dtype_of_input) {
  for (int i = 0; i < std::ssize(call.input_types); ++i) {
    if (call.input_types[i] != DType::kString || dtype_of_input(i) == DType::kString) continue;
    const ArgSchema& arg = call.input_arg(i);
    THAW_REQUIRE(arg.is_ref || arg.name.ends_with("handle") || call.op->Is(kForwards), "input '",
                 arg.name, "' is the handle of a table or an array, which has no text");
  }
  return OkStatus();
}

BranchTest::BranchTest(const Attrs& attrs) : choices_(static_cast<int>(attrs.Int("choices"))) {
  const std::string& test = attrs.String("test");
  if (test == "truth") kind_ = Kind::kTruth;
  if (test == "index") kind_ = Kind::kIndex;
  if (test == "not_negative") kind_ = Kind::kNotNegative;
}

StatusOr<int> BranchTest::Choose(const Tensor& tested) const {
  if (tested.rank() != 0) {
    THAW_REQUIRE(kind_ == Kind::kTruth, "the predicate must be a scalar, but is ", tested);
    return tested.size() > 0 ? 1 : 0;
  }
  if (tested.dtype() == DType::kBool) return tested.scalar<bool>() ? 1 : 0;
  if (kind_ == Kind::kTruth) {
    if (tested.dtype() == DType::kString) return tested.scalar<std::string>().empty() ? 0 : 1;
    THAW_REQUIRE(kReals.contains(tested.dtype()), tested, " is neither true nor false");
    return RealAt(tested) != 0 ? 1 : 0;
  }
  const int64_t index = IntAt(tested);
  if (kind_ == Kind::kNotNegative) return index >= 0 ? 1 : 0;
  return index >= 0 && index < choices_ ? static_cast<int>(index) : choices_ - 1;
}

}  // namespace thaw::impl
