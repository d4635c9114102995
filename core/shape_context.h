// What a shape function sees and says.
#ifndef THAW_CORE_SHAPE_CONTEXT_H_
#define THAW_CORE_SHAPE_CONTEXT_H_

#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "core/op_schema.h"

namespace thaw::impl {

// Stands for a size that is not known, inside a tensor of sizes.
inline constexpr int32_t kUnknownElement = std::numeric_limits<int32_t>::min();

// What is known of a tensor before the graph runs.
struct TensorFacts {
  PartialShape shape;
  Tensor value;             // May have none.
  bool is_partial = false;  // Some elements of `value` are kUnknownElement.
};

// Outputs start as unknown, so a function states only what is certain. It must
// cope with any inputs, as nothing has checked them; an error means that the
// node cannot run. A reference has the shape of its variable.
class ShapeContext {
 public:
  ShapeContext(const OpCall& call, std::vector<TensorFacts> inputs)
      : call_(call), inputs_(std::move(inputs)), outputs_(call.output_types.size()) {}

  const OpCall& call() const { return call_; }
  const Attrs& attrs() const { return call_.attrs; }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }

  const PartialShape& input(int index) const { return inputs_.at(index).shape; }
  // Null unless every element is known.
  const Tensor* value(int index) const;
  // The integer that an input of one element holds, or kUnknown.
  int64_t SizeFromInput(int index) const;
  // The shape that a vector of sizes spells. Negative sizes are kUnknown.
  PartialShape ShapeFromInput(int index) const;

  void Set(int index, PartialShape shape) { outputs_.at(index).shape = std::move(shape); }
  // For ops like Shape: the output is the vector `sizes`, where kUnknown is an unknown element.
  void SetSizes(int index, const Shape& sizes);

  std::vector<TensorFacts>& outputs() { return outputs_; }

 private:
  const OpCall& call_;
  std::vector<TensorFacts> inputs_;
  std::vector<TensorFacts> outputs_;
};

// Shape functions that many ops share. Each sets every output.
Status UnknownShapes(ShapeContext& context);
Status ScalarShapes(ShapeContext& context);
Status BroadcastShape(ShapeContext& context);  // Of all the inputs.
Status ShapesOfInputs(ShapeContext& context);  // Output i is like input i.
template <int kInput = 0>
Status SameAsInput(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, context.input(kInput));
  return OkStatus();
}
template <int kInput = 0>
Status ShapeSpelledByInput(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, context.ShapeFromInput(kInput));
  return OkStatus();
}

}  // namespace thaw::impl

#endif  // THAW_CORE_SHAPE_CONTEXT_H_
