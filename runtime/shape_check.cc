#include "runtime/shape_check.h"

#include "core/variable.h"

namespace thaw::impl {
namespace {

enum class Knowledge { kValues, kShapes, kRanks, kNothing };

TensorFacts FactsAbout(const Tensor& tensor, Knowledge knowledge) {
  // The handle of a variable stands for its value, whose shape may change.
  if (knowledge == Knowledge::kNothing || ObjectOf<Variable>(tensor) != nullptr) return {};
  if (knowledge == Knowledge::kRanks) return {PartialShape::OfRank(tensor.rank())};
  const bool has_value = knowledge == Knowledge::kValues && !kHandles.contains(tensor.dtype()) &&
                         tensor.device() == nullptr;
  return {tensor.shape(), has_value ? tensor : Tensor()};
}

}  // namespace

ShapeCheck::ShapeCheck(const KernelContext& context) : call_(context.call()) {
  if (call_.op->shape_function == nullptr) return;
  for (Knowledge knowledge :
       {Knowledge::kValues, Knowledge::kShapes, Knowledge::kRanks, Knowledge::kNothing}) {
    std::vector<TensorFacts> inputs;
    inputs.reserve(context.num_inputs());
    for (int i = 0; i < context.num_inputs(); ++i)
      inputs.push_back(FactsAbout(context.input(i), knowledge));
    ShapeContext shapes(call_, std::move(inputs));
    Status status = Catching([&] { return call_.op->shape_function(shapes); });
    forecasts_.push_back({std::move(status), std::move(shapes.outputs())});
  }
}

Status ShapeCheck::Verify(std::span<const Tensor> outputs) const {
  for (const auto& [status, forecast] : forecasts_) {
    if (!status.ok()) return Internal("it ran, but its shape function says: ", MessageOf(status));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].has_value() || kHandles.contains(outputs[i].dtype())) continue;
      if (outputs[i].dtype() != call_.output_types[i] ||
          !forecast[i].shape.IsCompatibleWith(outputs[i].shape())) {
        return Internal("output ", i, " is ", outputs[i],
                        ", but its schema and shape function say ", call_.output_types[i],
                        forecast[i].shape);
      }
    }
  }
  return OkStatus();
}

}  // namespace thaw::impl
