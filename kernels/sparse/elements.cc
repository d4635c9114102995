#include "kernels/sparse/elements.h"

#include <algorithm>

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

Tensor StretchTo(const Tensor& tensor, const Shape& shape) {
  if (tensor.size() == shape.num_elements()) return tensor.Reshaped(shape);
  Tensor stretched(tensor.dtype(), shape);
  if (tensor.size() == 1) {
    FillWithPattern(tensor, stretched);
    return stretched;
  }
  Shape coordinates = shape;
  const int added_axes = shape.rank() - tensor.rank();
  for (int64_t i = 0; i < stretched.size(); ++i) {
    OffsetToCoordinates(i, shape, coordinates.begin());
    int64_t source = 0;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if (tensor.dim(axis) > 1) source = source * tensor.dim(axis) + coordinates[added_axes + axis];
    }
    CopyElements(tensor, source, stretched, i, 1);
  }
  return stretched;
}

void OffsetToCoordinates(int64_t offset, const Shape& shape, int64_t* coordinates) {
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    coordinates[axis] = offset % shape[axis];
    offset /= shape[axis];
  }
  if (shape.rank() > 0) coordinates[0] = offset;
}

}  // namespace thaw::impl
