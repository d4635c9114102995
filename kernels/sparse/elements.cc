#include "kernels/sparse/elements.h"

#include <algorithm>

#include "kernels/array/strided_view.h"
#include "kernels/segment/segments.h"

namespace thaw::impl {

void FillWithPattern(const Tensor& pattern, Tensor& to) {
  if (to.size() == 0) return;
  CopyElements(pattern, 0, to, 0, pattern.size());
  for (int64_t done = pattern.size(); done < to.size(); done *= 2) {
    CopyElements(to, 0, to, done, std::min(done, to.size() - done));
  }
}

Tensor PickRows(const Tensor& from, std::span<const int64_t> rows) {
  Tensor picked(from.dtype(), WithRowCount(from.shape(), std::ssize(rows)));
  const int64_t width = from.shape().Product(1, from.rank());
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    CopyElements(from, rows[i] * width, picked, i * width, width);
  }
  return picked;
}

Tensor AppendRows(std::span<const Tensor> parts) {
  int64_t rows = 0;
  for (const Tensor& part : parts) rows += part.dim(0);
  Tensor whole(parts[0].dtype(), WithRowCount(parts[0].shape(), rows));
  int64_t offset = 0;
  for (const Tensor& part : parts) {
    CopyElements(part, 0, whole, offset, part.size());
    offset += part.size();
  }
  return whole;
}

StatusOr<Tensor> StretchTo(const Tensor& tensor, const Shape& shape, ThreadPool& pool) {
  THAW_ASSIGN_OR_RETURN(const StridedView view, StridedView::Broadcast(tensor.shape(), shape));
  return ReadView(tensor, view, pool);
}

void OffsetToCoordinates(int64_t offset, const Shape& shape, int64_t* coordinates) {
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    coordinates[axis] = offset % shape[axis];
    offset /= shape[axis];
  }
  if (shape.rank() > 0) coordinates[0] = offset;
}

}  // namespace thaw::impl
