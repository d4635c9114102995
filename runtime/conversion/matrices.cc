#include "runtime/conversion/matrices.h"

#include <algorithm>

#include "core/convert.h"

namespace thaw::impl {
namespace {

// In strips, so that the rows that are read stay in the cache.
template <typename Element>
void TransposeElements(const Tensor& from, Tensor& to) {
  constexpr int64_t kStrip = 8;
  const int64_t rows = from.dim(0);
  const int64_t columns = from.dim(1);
  for (int64_t first = 0; first < rows; first += kStrip) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < std::min(first + kStrip, rows); ++row) {
        to.data<Element>()[column * rows + row] = from.data<Element>()[row * columns + column];
      }
    }
  }
}

}  // namespace

Tensor RowRange(const Tensor& matrix, int64_t first, int64_t count) {
  return matrix.View(first * matrix.dim(1), {count, matrix.dim(1)});
}

Tensor JoinRows(const Tensor& top, const Tensor& bottom) {
  Tensor joined(top.dtype(), {top.dim(0) + bottom.dim(0), top.dim(1)});
  CopyElements(top, 0, joined, 0, top.size());
  CopyElements(bottom, 0, joined, top.size(), bottom.size());
  return joined;
}

std::vector<Tensor> SplitColumns(const Tensor& tensor, int64_t blocks) {
  Shape shape = tensor.shape();
  const int64_t width = shape.back() /= blocks;
  std::vector<Tensor> pieces;
  for (int64_t block = 0; block < blocks; ++block) {
    Tensor& piece = pieces.emplace_back(tensor.dtype(), shape);
    for (int64_t row = 0; row < piece.size() / width; ++row) {
      CopyElements(tensor, (row * blocks + block) * width, piece, row * width, width);
    }
  }
  return pieces;
}

Tensor JoinColumns(const std::vector<Tensor>& blocks) {
  Shape shape = blocks[0].shape();
  const int64_t width = shape.back();
  shape.back() *= blocks.size();
  Tensor joined(blocks[0].dtype(), shape);
  for (size_t block = 0; block < blocks.size(); ++block) {
    for (int64_t row = 0; row < blocks[block].size() / width; ++row) {
      CopyElements(blocks[block], row * width, joined, row * shape.back() + block * width, width);
    }
  }
  return joined;
}

Tensor TransposedMatrix(const Tensor& matrix) {
  Tensor transposed(matrix.dtype(), {matrix.dim(1), matrix.dim(0)});
  if (matrix.dtype() == DType::kDouble) {
    TransposeElements<double>(matrix, transposed);
  } else if (matrix.dtype() == DType::kFloat) {
    TransposeElements<float>(matrix, transposed);
  } else {
    TransposeElements<uint16_t>(matrix, transposed);
  }
  return transposed;
}

Tensor ScaledAndShifted(const Tensor& vector, double scale, double offset) {
  Tensor result(DType::kDouble, vector.shape());
  for (int64_t i = 0; i < result.size(); ++i) {
    result.data<double>()[i] = scale * RealAt(vector, i) + offset;
  }
  return Convert(result, vector.dtype());
}

Tensor SumOfVectors(const Tensor& a, const Tensor& b) {
  Tensor sum(DType::kDouble, a.shape());
  for (int64_t i = 0; i < sum.size(); ++i) sum.data<double>()[i] = RealAt(a, i) + RealAt(b, i);
  return Convert(sum, a.dtype());
}

}  // namespace thaw::impl
