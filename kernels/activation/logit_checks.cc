#include "kernels/activation/logit_checks.h"

namespace thaw::impl {

Status CheckSoftmaxLogits(const Shape& logits) {
  THAW_REQUIRE(logits.rank() > 0, "the logits must have at least one axis, but are a scalar");
  return OkStatus();
}

StatusOr<Shape> BroadcastLogitsAndLabels(const Shape& logits, const Shape& labels) {
  THAW_ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(logits, labels));
  THAW_REQUIRE(shape.rank() == 2, "the logits and labels must broadcast to a matrix, not to ",
               shape);
  return shape;
}

Status CheckSparseLabelShape(const Shape& logits, const Shape& labels) {
  THAW_REQUIRE(logits.rank() == 2 && logits[1] > 0,
               "the logits must be a matrix with at least one class, but have shape ", logits);
  THAW_REQUIRE(labels == Shape{logits[0]}, "there must be ", logits[0],
               " labels in a vector, but they have shape ", labels);
  return OkStatus();
}

Status CheckLabelRange(const Indices& labels, int64_t classes) {
  for (const int64_t label : labels) {
    THAW_REQUIRE(label >= 0 && label < classes, "label ", label, " is outside [0, ", classes, ")");
  }
  return OkStatus();
}

}  // namespace thaw::impl
