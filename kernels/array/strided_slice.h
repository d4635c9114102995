// Python's `x[1:-1:2, ..., None, 3]`, as TensorFlow encodes it.
#ifndef THAW_KERNELS_ARRAY_STRIDED_SLICE_H_
#define THAW_KERNELS_ARRAY_STRIDED_SLICE_H_

#include <cstdint>
#include <string_view>

#include "core/attr.h"
#include "kernels/array/strided_view.h"  // IWYU pragma: export

namespace thaw::impl {

inline constexpr std::string_view kSliceMaskAttrs =
    "begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; "
    "shrink_axis_mask: int = 0";

// Bit i of each mask is about entry i of the subscript.
struct SliceMasks {
  static SliceMasks Of(const Attrs& attrs);  // Reads kSliceMaskAttrs.

  uint64_t begin = 0;  // The range has no start.
  uint64_t end = 0;    // The range has no end.
  uint64_t ellipsis = 0;
  uint64_t new_axis = 0;
  uint64_t shrink_axis = 0;  // One index, in place of a range.
};

// Checks a subscript, and finds its elements in a tensor of that shape. ReadView reads them.
StatusOr<StridedView> ResolveSlice(const Shape& shape, const Tensor& begin, const Tensor& end,
                                   const Tensor& strides, const SliceMasks& masks);

// Broadcasts `value` into a slice of `target`, in place. Writes nothing where it fails.
Status AssignSlice(Tensor& target, const StridedView& slice, const Tensor& value, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_STRIDED_SLICE_H_
