// SparseToDense.
#include "kernels/array/strided_view.h"
#include "kernels/sparse/ops.h"
#include "kernels/sparse/sparse_tensor.h"

namespace thaw::impl {
namespace {

Status CheckStrictOrder(const SparseTensor& sparse) {
  for (int64_t entry = 1; entry < sparse.size(); ++entry) {
    const auto order = CompareIndices(sparse.index(entry - 1), sparse.index(entry));
    THAW_REQUIRE(std::is_lt(order), "indices[", entry, "] = ", sparse.index(entry),
                 std::is_eq(order) ? " is repeated" : " is out of order; SparseReorder sorts them");
  }
  return OkStatus();
}

Status SparseToDense(KernelContext& context) {
  const Tensor& indices = context.input(0);
  const Tensor& values = context.input(2);
  const Tensor& default_value = context.input(3);
  THAW_REQUIRE(indices.rank() <= 2, "sparse_indices must have at most 2 axes, but has shape ",
               indices.shape());
  THAW_REQUIRE(default_value.rank() == 0, "default_value must be a scalar, but has shape ",
               default_value.shape());
  const int64_t size = indices.rank() > 0 ? indices.dim(0) : 1;
  THAW_ASSIGN_OR_RETURN(
      const SparseTensor sparse,
      SparseTensor::From(indices.rank() == 2 ? indices : indices.Reshaped({size, 1}),
                         values.rank() == 0 ? FilledTensor({size}, values, context.pool()) : values,
                         context.input(1)));
  THAW_RETURN_IF_ERROR(sparse.CheckBounds());
  if (context.attrs().Bool("validate_indices")) THAW_RETURN_IF_ERROR(CheckStrictOrder(sparse));

  Tensor& dense = context.SetOutput(0, FilledTensor(sparse.shape, default_value, context.pool()));
  const Tensor offsets = sparse.Offsets(sparse.shape.Strides());
  for (int64_t entry = 0; entry < size; ++entry) {
    CopyElements(sparse.values, entry, dense, offsets.data<int64_t>()[entry], 1);
  }
  return OkStatus();
}

Status SparseToDenseGradient(GradientContext& context) {
  const Term gradient = context.gradient();
  const Term matrix = context.Op("Pack", {context.Int(-1), context.Op("Size", {context.input(1)})});
  const Term picked =
      context.Op("GatherNd", {gradient, context.Op("Reshape", {context.input(0), matrix})});
  context.Set(2, context.SumLike(picked, context.input(2)));
  context.Set(
      3, context.SumLike(gradient, context.input(3)) - context.SumLike(picked, context.input(3)));
  return OkStatus();
}

}  // namespace

void RegisterSparseToDense(Registry& registry) {
  registry
      .Op("SparseToDense(sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, "
          "default_value: T) -> (dense: T)")
      .Attrs("validate_indices: bool = true; T: type; Tindices: indices")
      .Shape(ShapeSpelledByInput<1>)
      .Gradient(SparseToDenseGradient)
      .Kernel(SparseToDense);
}

}  // namespace thaw::impl
