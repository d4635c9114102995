// Boxes within a tensor: how checkpoints hold partitioned variables.
#ifndef THAW_CORE_IO_TENSOR_SLICE_H_
#define THAW_CORE_IO_TENSOR_SLICE_H_

#include <string>
#include <string_view>

#include "core/tensor.h"

namespace thaw::impl {

struct TensorSlice {
  static TensorSlice Whole(const Shape& shape) { return {Shape::Filled(shape.rank(), 0), shape}; }
  bool operator==(const TensorSlice&) const = default;

  bool FitsIn(const Shape& whole) const;
  // Empty where the two, which have one rank, do not meet.
  TensorSlice Intersect(const TensorSlice& other) const;

  Shape start;
  Shape shape;
};

// A slice together with the shape of the tensor that it is part of.
struct SliceSpec {
  Shape whole;
  TensorSlice slice;
};

// A saver's notation. "4 6 0,2:-" is the first two rows, with all columns, of a [4,6].
StatusOr<SliceSpec> ParseSliceSpec(std::string_view text);

// Copies the elements that both have, where each tensor holds one slice of the same whole.
void CopyOverlap(const Tensor& from, const TensorSlice& from_slice, Tensor& to,
                 const TensorSlice& to_slice);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_TENSOR_SLICE_H_
