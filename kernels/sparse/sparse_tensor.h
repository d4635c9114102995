// A sparse tensor as ops pass it: three dense tensors.
#ifndef THAW_KERNELS_SPARSE_SPARSE_TENSOR_H_
#define THAW_KERNELS_SPARSE_SPARSE_TENSOR_H_

#include <compare>
#include <cstdint>
#include <span>

#include "core/op.h"

namespace thaw::impl {

using SparseIndex = std::span<const int64_t>;

// Row-major order.
std::strong_ordering CompareIndices(SparseIndex a, SparseIndex b);

struct SparseTensor {
  // Checks that the three shapes agree, but not that the indices are inside `shape`.
  static StatusOr<SparseTensor> From(const Tensor& indices, const Tensor& values,
                                     const Tensor& shape);
  // The same, but it leaves the indices in their dtype, so they may be on any device. Only
  // Widened, rank and size work on the result.
  static StatusOr<SparseTensor> AsGiven(const Tensor& indices, const Tensor& values,
                                        const Tensor& shape);
  // From the inputs `first`, `first + 1` and `first + 2`.
  static StatusOr<SparseTensor> FromInputs(const KernelContext& context, int first = 0);

  int rank() const { return shape.rank(); }
  int64_t size() const { return indices.dim(0); }
  SparseIndex index(int64_t entry) const {
    return {indices.data<int64_t>() + entry * rank(), static_cast<size_t>(rank())};
  }

  SparseTensor Widened() const { return {Convert(indices, DType::kInt64), values, shape}; }
  Status CheckBounds() const;
  // An int64 vector: for each entry, the dot product of its index and `strides`.
  Tensor Offsets(const Shape& strides) const;
  // The listed entries, in that order.
  SparseTensor Pick(std::span<const int64_t> entries) const;
  // In row-major order. Entries with equal indices keep their order.
  SparseTensor Sorted() const;
  // Sets outputs 0, 1 and 2.
  void MoveToOutputs(KernelContext& context) &&;

  Tensor indices;  // int64 [size, rank]
  Tensor values;   // [size]
  Shape shape;
};

// For a shape function whose outputs 0, 1 and 2 are a sparse tensor.
void SetSparseShapes(ShapeContext& context, int64_t size, int64_t rank);

// The rank of a sparse tensor, as far as the shapes of two inputs tell it.
int64_t KnownSparseRank(const ShapeContext& context, int indices_input, int shape_input);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SPARSE_SPARSE_TENSOR_H_
