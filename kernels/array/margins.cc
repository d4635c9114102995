#include "kernels/array/margins.h"

#include "core/convert.h"
#include "kernels/array/device_loops.h"

namespace thaw::impl {

StatusOr<Margins> Margins::Read(const Tensor& matrix, int rank, std::string_view what) {
  THAW_REQUIRE(matrix.shape() == Shape({rank, 2}), what, " must have shape [", rank,
               ",2], but has shape ", matrix.shape());
  Margins margins;
  for (int axis = 0; axis < rank; ++axis) {
    margins.before.push_back(IntAt(matrix, 2 * axis));
    margins.after.push_back(IntAt(matrix, 2 * axis + 1));
    THAW_REQUIRE(margins.before[axis] >= 0 && margins.after[axis] >= 0, what, "[", axis, "] = [",
                 margins.before[axis], ",", margins.after[axis], "] must not be negative");
  }
  return margins;
}

StatusOr<Shape> Margins::AddedTo(Shape shape) const {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    int64_t& size = shape[axis];
    if (size == kUnknown) continue;
    THAW_REQUIRE(!__builtin_add_overflow(size, before[axis], &size) &&
                     !__builtin_add_overflow(size, after[axis], &size),
                 "the padding makes axis ", axis, " too long");
  }
  return shape;
}

StatusOr<Shape> Margins::TakenFrom(Shape shape) const {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    int64_t& size = shape[axis];
    if (size == kUnknown) continue;
    THAW_REQUIRE(after[axis] <= size - before[axis], "cannot take ", before[axis], " and ",
                 after[axis], " elements off axis ", axis, ", which has ", size);
    size -= before[axis] + after[axis];
  }
  return shape;
}

StridedView Margins::Interior(const Shape& padded) const {
  StridedView view = StridedView::Whole(padded);
  for (int axis = 0; axis < padded.rank(); ++axis) {
    view.Narrow(axis, before[axis], padded[axis] - before[axis] - after[axis]);
  }
  return view;
}

StatusOr<Tensor> WithMargins(const Tensor& input, const Margins& margins, const Tensor& value,
                             ThreadPool& pool) {
  THAW_ASSIGN_OR_RETURN(const Shape shape, margins.AddedTo(input.shape()));
  if (shape == input.shape()) return input;
  Tensor output(input.dtype(), shape, AllocatorBeside(input));
  if (DeviceLoops* device = DeviceLoops::For(output)) {
    device->Extend(input, margins.before, {.value = &value}, output);
    return output;
  }
  StridedView rest = StridedView::Whole(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t before = margins.before[axis];
    const int64_t size = input.dim(axis);
    FillView(output, StridedView(rest).Narrow(axis, 0, before), value, pool);
    FillView(output, StridedView(rest).Narrow(axis, before + size, margins.after[axis]), value,
             pool);
    rest.Narrow(axis, before, size);
  }
  CopyView(input, StridedView::Whole(input.shape()), output, rest, pool);
  return output;
}

}  // namespace thaw::impl
