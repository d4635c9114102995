#include "graph/call_inference.h"

#include <algorithm>
#include <utility>

#include "core/convert.h"
#include "graph/evaluate.h"

namespace thaw::impl {
namespace {

// Values matter only as sizes and axes, so larger ones are not worth computing.
constexpr int64_t kLargestValue = 256;

// The tensor on which the node can be run in place of that input; one with no value if none.
Tensor StandIn(const OpCall& call, int index, const TensorFacts& input) {
  if (call.op->Is(kShapeOnly) && input.shape.is_complete() &&
      kPlain.contains(call.input_types[index])) {
    return Tensor::Borrow(call.input_types[index], input.shape.dims(), nullptr);
  }
  const bool is_moved = call.op->Is(kRearranges) && kIndices.contains(call.output_types[0]) &&
                        call.input_arg(index).type_attr == call.input_arg(0).type_attr;
  if (input.value.has_value()) {
    return (is_moved || !input.is_partial) && input.value.size() <= kLargestValue ? input.value
                                                                                  : Tensor();
  }
  if (!is_moved || !kIndices.contains(call.input_types[index]) || !input.shape.is_complete() ||
      input.shape.dims().num_elements() > kLargestValue) {
    return {};
  }
  Tensor unknown(DType::kInt32, input.shape.dims());
  std::fill_n(unknown.data<int32_t>(), unknown.size(), kUnknownElement);
  return Convert(unknown, call.input_types[index]);
}

void AddValues(const Evaluator& evaluator, const OpCall& call,
               const std::vector<TensorFacts>& inputs, std::vector<TensorFacts>& outputs) {
  const auto is_small = [](const TensorFacts& output) {
    return output.shape.is_complete() && output.shape.dims().num_elements() <= kLargestValue;
  };
  if (inputs.empty() || call.op->Is(kStateful) || call.op->Is(kForwards) ||
      !std::all_of(outputs.begin(), outputs.end(), is_small)) {
    return;
  }
  Catching([&]() -> Status {
    std::vector<Tensor> tensors;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (!tensors.emplace_back(StandIn(call, i, inputs[i])).has_value()) return OkStatus();
    }
    THAW_ASSIGN_OR_RETURN(const auto values, evaluator.Evaluate(call, std::move(tensors)));
    for (size_t i = 0; i < values.size(); ++i) {
      if (kHandles.contains(values[i].dtype())) continue;
      outputs[i].value = values[i];
      if (!kIndices.contains(values[i].dtype())) continue;
      const Indices elements(values[i]);
      outputs[i].is_partial = std::count(elements.begin(), elements.end(), kUnknownElement) > 0;
    }
    return OkStatus();
  }).IgnoreError();
}

}  // namespace

StatusOr<std::vector<TensorFacts>> CallInference::Infer(const Registry& registry,
                                                        const OpCall& call,
                                                        std::vector<TensorFacts> inputs) {
  const OpSchema& op = *call.op;
  if (op.shape_function == nullptr) return std::vector<TensorFacts>(call.output_types.size());
  if (op.name == "Const") {
    const Tensor& value = call.attrs.GetTensor("value");
    return std::vector<TensorFacts>{
        {value.shape(), value.dtype() == call.output_types[0] ? value : Tensor()}};
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].value.dtype() != call.input_types[i]) inputs[i].value.Reset();
  }
  if (op.Is(kForwards) && op.name != "PlaceholderWithDefault") return inputs;

  ShapeContext context(call, inputs);
  THAW_RETURN_IF_ERROR(Catching([&] { return op.shape_function(context); }));
  AddValues({registry, *host_, state_}, call, inputs, context.outputs());
  return std::move(context.outputs());
}

}  // namespace thaw::impl
