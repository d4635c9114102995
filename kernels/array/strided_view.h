// Slicing, reversing, transposing and broadcasting all say where elements lie; one engine then
// copies them, for any dtype, on the device that they are on. Nothing here checks its arguments.
#ifndef THAW_KERNELS_ARRAY_STRIDED_VIEW_H_
#define THAW_KERNELS_ARRAY_STRIDED_VIEW_H_

#include <cstdint>

#include "core/tensor.h"
#include "core/thread_pool.h"

namespace thaw::impl {

// Element [i, j, ...] of the view is element `offset + i * strides[0] + j * strides[1] + ...` of
// a tensor. Strides may be zero or negative.
struct StridedView {
  // All of a tensor of that shape.
  static StridedView Whole(const Shape& shape) { return {shape, shape.Strides()}; }
  // A tensor of shape `from`, repeated to fill `to`. This one does check.
  static StatusOr<StridedView> Broadcast(const Shape& from, const Shape& to);

  StridedView& Narrow(int axis, int64_t first, int64_t count) {
    offset += first * strides[axis];
    shape[axis] = count;
    return *this;
  }
  StridedView& Reverse(int axis) {
    offset += (shape[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
    return *this;
  }
  void AddAxis(int64_t size, int64_t stride) {
    shape.push_back(size);
    strides.push_back(stride);
  }
  bool is_contiguous() const;

  Shape shape;
  Shape strides;
  int64_t offset = 0;
};

// The views have one shape, and no element in common.
void CopyView(const Tensor& from, const StridedView& source, Tensor& to, const StridedView& target,
              ThreadPool& pool);

// The elements of a view. They share the memory of `from` where they are contiguous.
Tensor ReadView(const Tensor& from, const StridedView& view, ThreadPool& pool);

// Sets every element of the view to the first element of `value`.
void FillView(Tensor& to, const StridedView& view, const Tensor& value, ThreadPool& pool);
// On the device of `value`.
Tensor FilledTensor(Shape shape, const Tensor& value, ThreadPool& pool);

// Where the rows of a matrix start in a tensor, in elements.
struct RowLayout {
  int64_t offset = 0;
  int64_t stride = 0;
};

// CopyView for a matrix with contiguous rows, with next to no fixed cost. Only on the host.
void CopyRowBlock(const Tensor& from, RowLayout source, Tensor& to, RowLayout target, int64_t rows,
                  int64_t width, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_STRIDED_VIEW_H_
