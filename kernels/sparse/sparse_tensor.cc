#include "kernels/sparse/sparse_tensor.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/sparse/elements.h"

namespace thaw::impl {

std::strong_ordering CompareIndices(SparseIndex a, SparseIndex b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
}

StatusOr<SparseTensor> SparseTensor::From(const Tensor& indices, const Tensor& values,
                                          const Tensor& shape) {
  THAW_ASSIGN_OR_RETURN(const SparseTensor given, AsGiven(indices, values, shape));
  return given.Widened();
}

StatusOr<SparseTensor> SparseTensor::AsGiven(const Tensor& indices, const Tensor& values,
                                             const Tensor& shape) {
  THAW_ASSIGN_OR_RETURN(Shape dims, ShapeFromTensor(shape, "the dense shape"));
  THAW_REQUIRE(values.rank() == 1, "sparse values must be a vector, but have shape ",
               values.shape());
  const Shape wanted{values.size(), dims.rank()};
  THAW_REQUIRE(indices.shape() == wanted, "sparse indices must have shape ", wanted, " for ",
               Count(values.size(), "value"), " and dense shape ", dims, ", but have shape ",
               indices.shape());
  return SparseTensor{indices, values, std::move(dims)};
}

StatusOr<SparseTensor> SparseTensor::FromInputs(const KernelContext& context, int first) {
  return From(context.input(first), context.input(first + 1), context.input(first + 2));
}

Status SparseTensor::CheckBounds() const {
  for (int64_t entry = 0; entry < size(); ++entry) {
    const SparseIndex at = index(entry);
    for (int axis = 0; axis < rank(); ++axis) {
      THAW_REQUIRE(at[axis] >= 0 && at[axis] < shape[axis], "indices[", entry, "] = ", at,
                   " is outside the dense shape ", shape);
    }
  }
  return OkStatus();
}

Tensor SparseTensor::Offsets(const Shape& strides) const {
  Tensor offsets(DType::kInt64, {size()});
  for (int64_t entry = 0; entry < size(); ++entry) {
    offsets.data<int64_t>()[entry] =
        std::inner_product(strides.begin(), strides.end(), index(entry).begin(), int64_t{0});
  }
  return offsets;
}

SparseTensor SparseTensor::Pick(std::span<const int64_t> entries) const {
  return {PickRows(indices, entries), PickRows(values, entries), shape};
}

SparseTensor SparseTensor::Sorted() const {
  std::vector<int64_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  const auto precedes = [&](int64_t a, int64_t b) {
    return std::is_lt(CompareIndices(index(a), index(b)));
  };
  if (std::is_sorted(order.begin(), order.end(), precedes)) return *this;
  std::stable_sort(order.begin(), order.end(), precedes);
  return Pick(order);
}

void SparseTensor::MoveToOutputs(KernelContext& context) && {
  context.SetOutput(0, std::move(indices));
  context.SetOutput(1, std::move(values));
  context.SetOutput(2, FromDims(shape, DType::kInt64));
}

void SetSparseShapes(ShapeContext& context, int64_t size, int64_t rank) {
  context.Set(0, {size, rank});
  context.Set(1, {size});
  context.Set(2, {rank});
}

int64_t KnownSparseRank(const ShapeContext& context, int indices_input, int shape_input) {
  return std::max(context.input(indices_input).dim(1), context.input(shape_input).dim(0));
}

}  // namespace thaw::impl
