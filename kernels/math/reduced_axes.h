// The axes of Sum and its relatives, on any device.
#ifndef THAW_KERNELS_MATH_REDUCED_AXES_H_
#define THAW_KERNELS_MATH_REDUCED_AXES_H_

#include "core/tensor.h"

namespace thaw::impl {

// A flag for each of `rank` axes.
StatusOr<Shape> FlagAxes(const Tensor& axes, int rank);

Shape ReducedShape(const Shape& input, const Shape& reduced, bool keep_dims);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_REDUCED_AXES_H_
