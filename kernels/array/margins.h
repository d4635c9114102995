// Adding margins around a tensor, and taking them off.
#ifndef THAW_KERNELS_ARRAY_MARGINS_H_
#define THAW_KERNELS_ARRAY_MARGINS_H_

#include "kernels/array/strided_view.h"

namespace thaw::impl {

// How many elements stand before and after the interior, on each axis.
struct Margins {
  // From a matrix of shape [rank, 2] with no negative entry. `what` names it in an error.
  static StatusOr<Margins> Read(const Tensor& matrix, int rank, std::string_view what);

  // Both keep a size that is unknown.
  StatusOr<Shape> AddedTo(Shape shape) const;
  StatusOr<Shape> TakenFrom(Shape shape) const;
  // Inside a tensor of the shape `padded`.
  StridedView Interior(const Shape& padded) const;

  Shape before;
  Shape after;
};

// `value` holds one element of the dtype of `input`.
StatusOr<Tensor> WithMargins(const Tensor& input, const Margins& margins, const Tensor& value,
                             ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_MARGINS_H_
