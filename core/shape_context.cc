#include "core/shape_context.h"

#include <algorithm>

#include "core/convert.h"

namespace thaw::impl {

const Tensor* ShapeContext::value(int index) const {
  const TensorFacts& facts = inputs_.at(index);
  return facts.value.has_value() && !facts.is_partial ? &facts.value : nullptr;
}

int64_t ShapeContext::SizeFromInput(int index) const {
  const Tensor* known = value(index);
  return known != nullptr && known->size() == 1 ? std::max(IntAt(*known), kUnknown) : kUnknown;
}

PartialShape ShapeContext::ShapeFromInput(int index) const {
  constexpr int64_t kLargestRank = 254;
  const TensorFacts& facts = inputs_.at(index);
  if (facts.shape.rank() != 1 || facts.shape.dim(0) > kLargestRank) return {};
  if (!facts.value.has_value()) return PartialShape::OfRank(static_cast<int>(facts.shape.dim(0)));
  Shape dims = ToDims(facts.value);
  for (int64_t& size : dims) size = std::max(size, kUnknown);
  return dims;
}

void ShapeContext::SetSizes(int index, const Shape& sizes) {
  Shape elements = sizes;
  std::replace(elements.begin(), elements.end(), kUnknown, int64_t{kUnknownElement});
  outputs_.at(index) = {.shape = {sizes.rank()},
                        .value = FromDims(elements, call_.output_types[index]),
                        .is_partial = elements != sizes};
}

Status UnknownShapes(ShapeContext& /*context*/) { return OkStatus(); }

Status ScalarShapes(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, PartialShape::Scalar());
  return OkStatus();
}

Status BroadcastShape(ShapeContext& context) {
  PartialShape shape = PartialShape::Scalar();
  for (int i = 0; i < context.num_inputs(); ++i) {
    THAW_ASSIGN_OR_RETURN(shape, BroadcastPartialShapes(shape, context.input(i)));
  }
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, shape);
  return OkStatus();
}

Status ShapesOfInputs(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, context.input(i));
  return OkStatus();
}

}  // namespace thaw::impl
