// The decompositions that give orthonormal bases. A basis that was not asked for is a scalar.
#include <cmath>

#include "kernels/linalg/matrix_batch.h"
#include "kernels/linalg/ops.h"

namespace thaw::impl {
namespace {

Status QrShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const MatrixShapes input, MatrixShapes::Of(context.input(0)));
  const int64_t inner = context.attrs().Bool("full_matrices") ? input.rows : input.smaller_side();
  context.Set(0, input.Each({input.rows, inner}));
  context.Set(1, input.Each({inner, input.columns}));
  return OkStatus();
}

Status QrFactors(KernelContext& context) {
  return MatrixBatch::Run(context, []<typename T>(const MatrixBatch& batch, int64_t item) {
    const DenseMatrix<T> matrix = batch.input<T>(0, item);
    const std::span<T> q = batch.output<T>(0, item);
    matrix.Qr(std::ssize(q) / matrix.rows, q.data(), batch.output<T>(1, item).data());
    return OkStatus();
  });
}

Status EigenShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const MatrixShapes input, MatrixShapes::OfSquare(context.input(0)));
  context.Set(0, input.Each({input.rows}));
  context.Set(1, context.attrs().Bool("compute_v") ? input.Each({input.rows, input.rows})
                                                   : PartialShape::Scalar());
  return OkStatus();
}

Status EigenFactors(KernelContext& context) {
  const bool wants_vectors = context.attrs().Bool("compute_v");
  return MatrixBatch::Run(context, [&]<typename T>(const MatrixBatch& batch, int64_t item) {
    T* vectors = wants_vectors ? batch.output<T>(1, item).data() : nullptr;
    THAW_REQUIRE(batch.input<T>(0, item).SelfAdjointEigen(batch.output<T>(0, item).data(), vectors),
                 "the eigenvalues did not converge; the matrix may hold NaN or infinity");
    return OkStatus();
  });
}

Status SvdShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const MatrixShapes input, MatrixShapes::Of(context.input(0)));
  THAW_RETURN_IF_ERROR(ScalarShapes(context));
  context.Set(0, input.Each({input.smaller_side()}));
  if (!context.attrs().Bool("compute_uv")) return OkStatus();
  const bool is_full = context.attrs().Bool("full_matrices");
  context.Set(1, input.Each({input.rows, is_full ? input.rows : input.smaller_side()}));
  context.Set(2, input.Each({input.columns, is_full ? input.columns : input.smaller_side()}));
  return OkStatus();
}

Status SvdFactors(KernelContext& context) {
  const int wanted = context.attrs().Bool("compute_uv") ? 3 : 1;
  const bool is_full = context.attrs().Bool("full_matrices");
  return MatrixBatch::Run(context, [&]<typename T>(const MatrixBatch& batch, int64_t item) {
    std::array<std::span<T>, 3> results;
    for (int i = 0; i < wanted; ++i) results[i] = batch.output<T>(i, item);
    if (!batch.input<T>(0, item).Svd(is_full, results[0], results[1], results[2])) {
      for (const std::span<T> result : results) std::ranges::fill(result, T(NAN));
    }
    return OkStatus();
  });
}

}  // namespace

void RegisterOrthogonalOps(Registry& registry) {
  const MatrixOp ops[] = {
      {.signature = "Qr(input: T) -> (q: T, r: T)",
       .attrs = "full_matrices: bool = false",
       .shape = QrShape,
       .kernel = QrFactors,
       .has_old_name = false},
      {"SelfAdjointEigV2(input: T) -> (e: T, v: T)", "compute_v: bool = true", EigenShape,
       EigenFactors},
      {"Svd(input: T) -> (s: T, u: T, v: T)",
       "compute_uv: bool = true; full_matrices: bool = false", SvdShape, SvdFactors},
  };
  for (const MatrixOp& op : ops) op.Register(registry);
}

}  // namespace thaw::impl
