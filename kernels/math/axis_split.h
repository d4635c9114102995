// A tensor seen as three axes, for ops that work along one.
#ifndef THAW_KERNELS_MATH_AXIS_SPLIT_H_
#define THAW_KERNELS_MATH_AXIS_SPLIT_H_

#include <cstdint>

#include "core/convert.h"

namespace thaw::impl {

struct AxisSplit {
  // `axis` must be a scalar that names an axis of `shape`.
  static StatusOr<AxisSplit> Of(const Shape& shape, const Tensor& axis) {
    THAW_ASSIGN_OR_RETURN(const int64_t given, IntScalar(axis, "the axis"));
    THAW_ASSIGN_OR_RETURN(const int index, NormalizeAxis(given, shape.rank()));
    return AxisSplit{index, shape.Product(0, index), shape[index],
                     shape.Product(index + 1, shape.rank())};
  }

  // For an op that picks an element of each line.
  static StatusOr<AxisSplit> OfNonEmpty(const Shape& shape, const Tensor& axis) {
    THAW_ASSIGN_OR_RETURN(const AxisSplit split, Of(shape, axis));
    THAW_REQUIRE(split.length > 0, "axis ", split.axis, " of shape ", shape, " is empty");
    return split;
  }

  int axis;
  int64_t outer;
  int64_t length;
  int64_t inner;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_AXIS_SPLIT_H_
