// The decompositions that give orthonormal bases. A basis that was not asked for is a scalar.
#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/linalg/matrix_batch.h"
#include "kernels/linalg/matrix_terms.h"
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

Term SizeFromEnd(Term x, int axis) {
  GradientContext& context = *x.context;
  return context.Op(
      "StridedSlice",
      {context.ShapeOf(x), context.Ints({axis}), context.Ints({0}), context.Ints({1})},
      {{"shrink_axis_mask", Attr::Int(1)}});
}

// Cuts matrices at the smaller side of the node's input. What lies beyond is often empty.
class ThinCut {
 public:
  explicit ThinCut(GradientContext& context)
      : context_(context),
        side_(context.Op("Minimum",
                         {SizeFromEnd(context.input(0), -2), SizeFromEnd(context.input(0), -1)})) {}

  Term Rows(Term x) const { return Take(x, -2, context_.Int(0), side_); }
  Term Columns(Term x) const { return Take(x, -1, context_.Int(0), side_); }
  Term SpareColumns(Term x) const { return Take(x, -1, side_, SizeFromEnd(x, -1)); }

  // The columns of a basis that matter, and their gradient. Spare columns must stay
  // orthogonal to those, which is all that they add to it.
  std::pair<Term, Term> Basis(int output) const {
    const Term basis = context_.output(output);
    const Term gradient = context_.gradient(output);
    if (!context_.attrs().Bool("full_matrices")) return {basis, gradient};
    const Term thin = Columns(basis);
    const Term dspare = context_.Op("_CheckSpareColumns", {SpareColumns(gradient)});
    return {thin, Columns(gradient) - Times(SpareColumns(basis), AdjointTimes(dspare, thin))};
  }

  // The part of `x` that the columns of `basis` do not span. For a square basis it is exactly
  // zero, as rounding errors would be divided by singular values.
  Term OutsideOf(Term basis, Term x) const {
    const Term is_tall = context_.Op("Greater", {SizeFromEnd(basis, -2), side_});
    return (x - Times(basis, AdjointTimes(basis, x))) * context_.Cast(is_tall, x.dtype());
  }

 private:
  Term Take(Term x, int axis, Term begin, Term end) const {
    const Term indices = context_.Op("Range", {begin, end, context_.Int(1)});
    return context_.Op("GatherV2", {x, indices, context_.Int(axis)});
  }

  GradientContext& context_;
  Term side_;
};

// Two or more spare columns could be any basis of their space, so nothing may depend on them.
Status CheckSpareColumns(KernelContext& context) {
  const Tensor& gradient = context.SetOutput(0, context.TakeInput(0));
  if (gradient.rank() == 0 || gradient.shape().back() <= 1) return OkStatus();
  const Tensor wide = Convert(gradient, DType::kComplex128);
  if (std::ranges::count(wide.values<Complex128>(), Complex128()) == wide.size()) return OkStatus();
  return Unimplemented("there is no gradient through the ", gradient.shape().back(),
                       " columns that full_matrices adds to a basis, as they are not unique");
}

// A wide matrix [x, y] has the factors of x, and then Q^H y for the rest of R.
Status QrGradient(GradientContext& context) {
  const ThinCut cut(context);
  const auto [q, dq_direct] = cut.Basis(0);
  const Term r = cut.Columns(cut.Rows(context.output(1)));
  const Term dr = cut.Rows(context.gradient(1));
  const Term dq =
      dq_direct + TimesAdjoint(cut.SpareColumns(context.input(0)), cut.SpareColumns(dr));
  const Term middle =
      PlusAdjoint(LowerHalf(TimesAdjoint(r, cut.Columns(dr)) - AdjointTimes(dq, q)));
  const Term dx = Adjoint(context.Op("MatrixTriangularSolve", {r, Adjoint(dq + Times(q, middle))},
                                     {{"lower", Attr::Of(false)}}));
  context.Set(0, context.Op("ConcatV2", {dx, Times(q, cut.SpareColumns(dr)), context.Int(-1)}));
  return OkStatus();
}

// Element [i, j] over `values[j] - values[i]`. Equal values, whose vectors can turn into each
// other freely, give zero.
Term OverGaps(Term x, Term values) {
  return x.context->Op("DivNoNan", {x, AsRow(values) - AsColumn(values)});
}

// Only the lower triangle is read, so it gets the whole gradient.
Status EigenGradient(GradientContext& context) {
  const bool has_vectors = context.attrs().Bool("compute_v");
  const Term v =
      has_vectors ? context.output(1) : context.Ops("SelfAdjointEigV2", {context.input(0)}, {})[1];
  Term middle = context.Op("MatrixDiag", {context.gradient(0)});
  if (has_vectors && context.has_gradient(1)) {
    middle = middle + OverGaps(AdjointTimes(v, context.gradient(1)), context.output(0));
  }
  context.Set(0, LowerHalf(PlusAdjoint(TimesAdjoint(Times(v, middle), v))));
  return OkStatus();
}

Status SvdGradient(GradientContext& context) {
  const Term ds = 0.5 * (context.gradient(0) + context.Conj(context.gradient(0)));
  if (!context.attrs().Bool("compute_uv")) {
    const std::vector<Term> factors = context.Ops("Svd", {context.input(0)}, {});
    context.Set(0, TimesAdjoint(factors[1] * AsRow(ds), factors[2]));
    return OkStatus();
  }
  const ThinCut cut(context);
  const auto [u, du] = cut.Basis(1);
  const auto [v, dv] = cut.Basis(2);
  const Term s = context.output(0);
  const auto over_s = [&](Term x) { return context.Op("DivNoNan", {x, AsRow(s)}); };
  const Term u_turn = AdjointTimes(u, du) - AdjointTimes(du, u);
  const Term v_turn = AdjointTimes(v, dv) - AdjointTimes(dv, v);
  // Only complex matrices have the last part, which is for the phases of their vectors.
  const Term middle = context.Op("MatrixDiag", {ds}) +
                      OverGaps(u_turn * AsRow(s) + AsColumn(s) * v_turn, s * s) +
                      0.5 * over_s(Band(u_turn, 0, 0));
  context.Set(0, TimesAdjoint(Times(u, middle) + over_s(cut.OutsideOf(u, du)), v) +
                     TimesAdjoint(u, over_s(cut.OutsideOf(v, dv))));
  return OkStatus();
}

}  // namespace

void RegisterOrthogonalOps(Registry& registry) {
  const MatrixOp ops[] = {
      {.signature = "Qr(input: T) -> (q: T, r: T)",
       .attrs = "full_matrices: bool = false",
       .shape = QrShape,
       .kernel = QrFactors,
       .gradient = QrGradient,
       .has_old_name = false},
      {"SelfAdjointEigV2(input: T) -> (e: T, v: T)", "compute_v: bool = true", EigenShape,
       EigenFactors, EigenGradient},
      {"Svd(input: T) -> (s: T, u: T, v: T)",
       "compute_uv: bool = true; full_matrices: bool = false", SvdShape, SvdFactors, SvdGradient},
  };
  for (const MatrixOp& op : ops) op.Register(registry);
  registry.Op("_CheckSpareColumns(gradient: T) -> (output: T)")
      .Attrs("T: {floats, complexes}")
      .Shape(SameAsInput)
      .Kernel(CheckSpareColumns)
      .Gradient(PassGradients);
}

}  // namespace thaw::impl
