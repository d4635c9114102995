#include "kernels/sparse/operands.h"

#include "kernels/array/strided_view.h"

namespace thaw::impl {

StatusOr<SparseTensor> ReadEntriesToDensify(const KernelContext& context) {
  const Tensor& indices = context.input(0);
  const Tensor& values = context.input(2);
  const Tensor& default_value = context.input(3);
  THAW_REQUIRE(indices.rank() <= 2, "sparse_indices must have at most 2 axes, but has shape ",
               indices.shape());
  THAW_REQUIRE(default_value.rank() == 0, "default_value must be a scalar, but has shape ",
               default_value.shape());
  const int64_t size = indices.rank() > 0 ? indices.dim(0) : 1;
  return SparseTensor::AsGiven(
      indices.rank() == 2 ? indices : indices.Reshaped({size, 1}),
      values.rank() == 0 ? FilledTensor({size}, values, context.pool()) : values, context.input(1));
}

Status CheckStrictOrder(const SparseTensor& sparse) {
  for (int64_t entry = 1; entry < sparse.size(); ++entry) {
    const auto order = CompareIndices(sparse.index(entry - 1), sparse.index(entry));
    THAW_REQUIRE(std::is_lt(order), "indices[", entry, "] = ", sparse.index(entry),
                 std::is_eq(order) ? " is repeated" : " is out of order; SparseReorder sorts them");
  }
  return OkStatus();
}

StatusOr<SparseTensor> ReadSparseAddend(const KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(
      SparseTensor a, SparseTensor::AsGiven(context.input(0), context.input(1), context.input(2)));
  const Tensor& b = context.input(3);
  THAW_REQUIRE(a.shape == b.shape(), "the sparse operand has shape ", a.shape,
               ", but the dense one ", b.shape());
  return a;
}

StatusOr<SparseTensor> ReadSparseFactor(const KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(
      SparseTensor a, SparseTensor::AsGiven(context.input(0), context.input(1), context.input(2)));
  const Tensor& b = context.input(3);
  THAW_REQUIRE(a.rank() == 2 && b.rank() == 2, "the operands must be matrices, but have shapes ",
               a.shape, " and ", b.shape());
  const auto as_used = [&](const Shape& shape, std::string_view is_adjoint) {
    return context.attrs().Bool(is_adjoint) ? Shape{shape[1], shape[0]} : shape;
  };
  const Shape left = as_used(a.shape, "adjoint_a");
  const Shape right = as_used(b.shape(), "adjoint_b");
  THAW_REQUIRE(left[1] == right[0], "cannot multiply ", left, " by ", right);
  return a;
}

}  // namespace thaw::impl
