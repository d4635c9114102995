#include "kernels/segment/rearranged.h"

#include <optional>
#include <vector>

namespace thaw::impl {

Status RearrangedGradient(GradientContext& context) {
  struct NumberedInput {
    int index;
    Term numbers;
  };
  std::vector<NumberedInput> numbered;
  std::vector<Term> inputs;
  Attrs attrs = context.attrs();
  Term count = context.Int(1);  // An element that comes from no input has the number 0.
  for (int i = 0; i < context.num_inputs(); ++i) {
    Term& input = inputs.emplace_back(context.input(i));
    if (!(kFloats | kComplexes).contains(input.dtype())) continue;
    const Term first = count;
    count = first + context.Op("Size", {input});
    input = context.ReshapeLike(context.Op("Range", {first, count, context.Int(1)}), input);
    numbered.push_back({i, input});
    attrs.Set(context.call().input_arg(i).type_attr, Attr::Of(DType::kInt32));
  }
  const std::vector<Term> sources = context.Ops(context.call().op->name, inputs, attrs);
  std::optional<Term> sums;
  for (int i = 0; i < context.num_outputs(); ++i) {
    if (!context.has_gradient(i)) continue;
    const Term sum = context.Op("UnsortedSegmentSum", {context.gradient(i), sources[i], count});
    sums = sums ? *sums + sum : sum;
  }
  if (!sums) return OkStatus();
  for (const auto& [index, numbers] : numbered) {
    context.Set(index, context.Op("Gather", {*sums, numbers}));
  }
  return OkStatus();
}

}  // namespace thaw::impl
