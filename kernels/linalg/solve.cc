// Linear systems, inverses and determinants.
#include <cmath>

#include "kernels/linalg/matrix_batch.h"
#include "kernels/linalg/matrix_terms.h"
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

// TensorFlow's convention: the gradient is symmetric, though only one triangle is read.
Status CholeskyGradient(GradientContext& context) {
  const Term l = context.output();
  const auto divided = [&](Term x) {
    return context.Op("MatrixTriangularSolve", {l, x}, {{"adjoint", Attr::Of(true)}});
  };
  const Term middle = LowerHalf(AdjointTimes(l, context.gradient()));
  context.Set(0, 0.5 * PlusAdjoint(divided(Adjoint(divided(middle)))));
  return OkStatus();
}

// The gradient of the matrix of a system, from its solution and its right-hand side's gradient.
Term SystemGradient(GradientContext& context, Term drhs) {
  const Term x = context.output();
  return -(context.attrs().Bool("adjoint") ? TimesAdjoint(x, drhs) : TimesAdjoint(drhs, x));
}

Status InverseGradient(GradientContext& context) {
  context.Set(0, SystemGradient(context, AdjointTimes(context.output(), context.gradient())));
  return OkStatus();
}

Status SolveGradient(GradientContext& context) {
  Attrs attrs = context.attrs();
  attrs.Set("adjoint", Attr::Of(!attrs.Bool("adjoint")));
  const Term drhs =
      context.Op(context.call().op->name, {context.input(0), context.gradient()}, attrs);
  Term dmatrix = SystemGradient(context, drhs);
  if (attrs.Has("lower"))
    dmatrix = attrs.Bool("lower") ? Band(dmatrix, -1, 0) : Band(dmatrix, 0, -1);
  context.Set(0, context.SumLike(dmatrix, context.input(0)));
  context.Set(1, context.SumLike(drhs, context.input(1)));
  return OkStatus();
}

// `dlog` is the gradient of the determinant's complex logarithm.
Status SetFromLogDeterminant(GradientContext& context, Term dlog) {
  const Term slope = context.Op("MatrixInverse", {context.input(0)}, {{"adjoint", Attr::Of(true)}});
  context.Set(0, AsColumn(AsColumn(dlog)) * slope);
  return OkStatus();
}

Status DeterminantGradient(GradientContext& context) {
  return SetFromLogDeterminant(context, context.gradient() * context.Conj(context.output()));
}

// The real part of the logarithm is output 1, and its imaginary part turns the sign.
Status LogDeterminantGradient(GradientContext& context) {
  const Term size = context.gradient(1);
  if (!kComplexes.contains(size.dtype())) return SetFromLogDeterminant(context, size);
  const Term turn = context.gradient(0) * context.Conj(context.output(0));
  return SetFromLogDeterminant(context, 0.5 * (size + turn + context.Conj(size - turn)));
}

}  // namespace

void RegisterSolveOps(Registry& registry) {
  const MatrixOp ops[] = {
      {"Cholesky(input: T) -> (output: T)", "", SquareShape, CholeskyFactors, CholeskyGradient},
      {"MatrixInverse(input: T) -> (output: T)", "adjoint: bool = false", SquareShape, SolveSystems,
       InverseGradient},
      {"MatrixSolve(matrix: T, rhs: T) -> (output: T)", "adjoint: bool = false",
       SolutionShape<MergeShapes>, SolveSystems, SolveGradient},
      {.signature = "MatrixTriangularSolve(matrix: T, rhs: T) -> (output: T)",
       .attrs = "lower: bool = true; adjoint: bool = false",
       .shape = SolutionShape<BroadcastPartialShapes>,
       .kernel = SolveSystems,
       .gradient = SolveGradient,
       .types = "{floats, complexes}"},
      {"MatrixDeterminant(input: T) -> (output: T)", "", DeterminantShape, Determinants,
       DeterminantGradient},
      {.signature = "LogMatrixDeterminant(input: T) -> (sign: T, log_abs_determinant: T)",
       .shape = DeterminantShape,
       .kernel = Determinants,
       .gradient = LogDeterminantGradient,
       .has_old_name = false},
  };
  for (const MatrixOp& op : ops) op.Register(registry);
}

}  // namespace thaw::impl
