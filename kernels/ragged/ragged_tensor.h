// A ragged tensor as ops pass it: flat values, and the splits that cut them into rows.
#ifndef THAW_KERNELS_RAGGED_RAGGED_TENSOR_H_
#define THAW_KERNELS_RAGGED_RAGGED_TENSOR_H_

#include <cstdint>
#include <span>
#include <vector>

#include "core/op.h"

namespace thaw::impl {

// Row i holds the items [splits[i], splits[i + 1]).
using RowSplits = std::vector<int64_t>;

// Checks that `tensor` is a vector that rises from 0 to `items`.
StatusOr<RowSplits> ReadRowSplits(const Tensor& tensor, int64_t items);

// Fails where `dtype` cannot hold the last split.
StatusOr<Tensor> RowSplitsToTensor(const RowSplits& splits, DType dtype);

// The splits that group the elements of a dense tensor of `shape` by all its axes but the first.
std::vector<RowSplits> UniformRowSplits(const Shape& shape);

// Consecutive rows, or items.
struct RowSpan {
  int64_t size() const { return last - first; }

  int64_t first;
  int64_t last;
};

struct RaggedTensor {
  // The first `ragged_rank` inputs are the splits, and the next is the values.
  static StatusOr<RaggedTensor> FromInputs(const KernelContext& context, int ragged_rank);

  int ragged_rank() const { return static_cast<int>(splits.size()); }
  int64_t rows() const { return splits.empty() ? values.dim(0) : std::ssize(splits[0]) - 1; }

  // The listed rows, which must all exist.
  RaggedTensor Pick(std::span<const int64_t> rows) const;
  // One row, which has an axis less.
  RaggedTensor Row(int64_t row) const;
  // The splits go to the first outputs, and the values to the last.
  Status SetOutputs(KernelContext& context) const;

  std::vector<RowSplits> splits;  // Outermost first.
  Tensor values;
};

// Appends the lengths of `rows` of `from` to `to`, and returns the items that they hold.
RowSpan AppendRowLengths(const RowSplits& from, RowSpan rows, RowSplits& to);

// For a shape function whose outputs are all vectors of unknown length.
Status RaggedVectorShapes(ShapeContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RAGGED_RAGGED_TENSOR_H_
