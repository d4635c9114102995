#include "kernels/math/reduced_axes.h"

#include "core/convert.h"

namespace thaw::impl {

StatusOr<Shape> FlagAxes(const Tensor& axes, int rank) {
  Shape reduced = Shape::Filled(rank, 0);
  for (int64_t i = 0; i < axes.size(); ++i) {
    THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(IntAt(axes, i), rank));
    THAW_REQUIRE(reduced[axis] == 0, "axis ", axis, " is listed twice");
    reduced[axis] = 1;
  }
  return reduced;
}

Shape ReducedShape(const Shape& input, const Shape& reduced, bool keep_dims) {
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (reduced[axis] == 0) {
      shape.push_back(input[axis]);
    } else if (keep_dims) {
      shape.push_back(1);
    }
  }
  return shape;
}

}  // namespace thaw::impl
