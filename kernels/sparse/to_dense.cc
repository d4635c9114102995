// SparseToDense.
#include "kernels/array/strided_view.h"
#include "kernels/sparse/operands.h"
#include "kernels/sparse/ops.h"
#include "kernels/sparse/sparse_tensor.h"

namespace thaw::impl {
namespace {

Status SparseToDense(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SparseTensor given, ReadEntriesToDensify(context));
  const SparseTensor sparse = given.Widened();
  THAW_RETURN_IF_ERROR(sparse.CheckBounds());
  if (context.attrs().Bool("validate_indices")) THAW_RETURN_IF_ERROR(CheckStrictOrder(sparse));

  Tensor& dense =
      context.SetOutput(0, FilledTensor(sparse.shape, context.input(3), context.pool()));
  const Tensor offsets = sparse.Offsets(sparse.shape.Strides());
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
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
