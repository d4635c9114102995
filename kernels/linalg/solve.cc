// Linear systems, inverses and determinants.
#include <cmath>

#include "kernels/linalg/matrix_batch.h"
#include "kernels/linalg/ops.h"

namespace thaw::impl {
namespace {

Status SquareShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const MatrixShapes input, MatrixShapes::OfSquare(context.input(0)));
  context.Set(0, input.Each({input.rows, input.rows}));
  return OkStatus();
}

Status DeterminantShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const MatrixShapes input, MatrixShapes::OfSquare(context.input(0)));
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, input.batch);
  return OkStatus();
}

template <StatusOr<PartialShape> (*CombineBatches)(const PartialShape&, const PartialShape&)>
Status SolutionShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const MatrixShapes matrix, MatrixShapes::OfSquare(context.input(0)));
  THAW_ASSIGN_OR_RETURN(MatrixShapes rhs, MatrixShapes::Of(context.input(1)));
  THAW_REQUIRE(matrix.rows == rhs.rows || std::min(matrix.rows, rhs.rows) == kUnknown,
               "the matrix has ", matrix.rows, " rows, but the right-hand side has ", rhs.rows);
  THAW_ASSIGN_OR_RETURN(rhs.batch, CombineBatches(matrix.batch, rhs.batch));
  context.Set(0, rhs.Each({std::max(matrix.rows, rhs.rows), rhs.columns}));
  return OkStatus();
}

// Output 0 starts as the right-hand side, or as the identity where the op has none.
Status SolveSystems(KernelContext& context) {
  const Attrs& attrs = context.attrs();
  const bool adjoint = attrs.Bool("adjoint");
  return MatrixBatch::Run(context, [&]<typename T>(const MatrixBatch& batch, int64_t item) {
    const DenseMatrix<T> matrix = batch.input<T>(0, item);
    const std::span<T> x = batch.output<T>(0, item);
    const int64_t count = std::ssize(x) / matrix.rows;
    if (context.num_inputs() > 1) {
      std::copy_n(batch.input<T>(1, item).data, x.size(), x.data());
    } else {
      for (int64_t i = 0; i < count; ++i) x[i * count + i] = 1;
    }
    if (attrs.Has("lower")) {
      matrix.SolveTriangular(attrs.Bool("lower"), adjoint, count, x.data());
    } else {
      THAW_REQUIRE(matrix.Solve(adjoint, count, x.data()), "the matrix is not invertible");
    }
    return OkStatus();
  });
}

// As in TensorFlow, a matrix that is not positive definite gives NaN, not an error.
Status CholeskyFactors(KernelContext& context) {
  return MatrixBatch::Run(context, []<typename T>(const MatrixBatch& batch, int64_t item) {
    const DenseMatrix<T> matrix = batch.input<T>(0, item);
    T* lower = batch.output<T>(0, item).data();
    if (!matrix.Cholesky(lower)) {
      for (int64_t i = 0; i < matrix.rows; ++i) std::fill_n(lower + i * matrix.rows, i + 1, T(NAN));
    }
    return OkStatus();
  });
}

Status Determinants(KernelContext& context) {
  const bool is_logarithm = context.num_outputs() == 2;
  return MatrixBatch::Run(context, [&]<typename T>(const MatrixBatch& batch, int64_t item) {
    const auto [sign, log_size] = batch.input<T>(0, item).LogDeterminant();
    batch.output<T>(0, item)[0] = is_logarithm ? sign : sign * std::exp(log_size);
    if (is_logarithm) batch.output<T>(1, item)[0] = log_size;
    return OkStatus();
  });
}

}  // namespace

void RegisterSolveOps(Registry& registry) {
  const MatrixOp ops[] = {
      {"Cholesky(input: T) -> (output: T)", "", SquareShape, CholeskyFactors},
      {"MatrixInverse(input: T) -> (output: T)", "adjoint: bool = false", SquareShape,
       SolveSystems},
      {"MatrixSolve(matrix: T, rhs: T) -> (output: T)", "adjoint: bool = false",
       SolutionShape<MergeShapes>, SolveSystems},
      {.signature = "MatrixTriangularSolve(matrix: T, rhs: T) -> (output: T)",
       .attrs = "lower: bool = true; adjoint: bool = false",
       .shape = SolutionShape<BroadcastPartialShapes>,
       .kernel = SolveSystems,
       .types = "{floats, complexes}"},
      {"MatrixDeterminant(input: T) -> (output: T)", "", DeterminantShape, Determinants},
      {.signature = "LogMatrixDeterminant(input: T) -> (sign: T, log_abs_determinant: T)",
       .shape = DeterminantShape,
       .kernel = Determinants,
       .has_old_name = false},
  };
  for (const MatrixOp& op : ops) op.Register(registry);
}

}  // namespace thaw::impl
