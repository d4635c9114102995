#include "core/gradient.h"

#include <utility>

#include "core/convert.h"

namespace thaw::impl {
namespace {

Term NumberLike(double value, Term like) { return like.context->Number(value, like.dtype()); }

}  // namespace

DType Term::dtype() const { return context->TypeOf(*this); }

Term operator-(Term a) { return a.context->Op("Neg", {a}); }
Term operator+(Term a, Term b) { return a.context->Op("AddV2", {a, b}); }
Term operator-(Term a, Term b) { return a.context->Op("Sub", {a, b}); }
Term operator*(Term a, Term b) { return a.context->Op("Mul", {a, b}); }
Term operator/(Term a, Term b) { return a.context->Op("RealDiv", {a, b}); }
Term operator+(double a, Term b) { return NumberLike(a, b) + b; }
Term operator-(double a, Term b) { return NumberLike(a, b) - b; }
Term operator*(double a, Term b) { return NumberLike(a, b) * b; }
Term operator/(double a, Term b) { return NumberLike(a, b) / b; }

Term GradientContext::Op(std::string_view op, std::vector<Term> inputs, Attrs attrs) {
  return Ops(op, std::move(inputs), std::move(attrs)).at(0);
}

Term GradientContext::Number(double value, DType dtype) {
  return Constant(Convert(Tensor::Scalar(value), dtype));
}

Term GradientContext::Int(int64_t value) {
  return Constant(Tensor::Scalar(static_cast<int32_t>(value)));
}

Term GradientContext::Ints(const Shape& values) {
  return Constant(FromDims(values, DType::kInt32));
}

Term GradientContext::Cast(Term term, DType dtype) {
  return term.dtype() == dtype ? term : Op("Cast", {term}, {{"DstT", Attr::Of(dtype)}});
}

Term GradientContext::ShapeOf(Term term) {
  if (term.dtype() == DType::kResource) return ForwardOp("VariableShape", {term}, {});
  return Op("Shape", {term});
}

Term GradientContext::ReshapeLike(Term term, Term like) {
  return Op("Reshape", {term, ShapeOf(like)});
}

Term GradientContext::SumLike(Term term, Term like) { return Op("_SumTo", {term, ShapeOf(like)}); }

Term GradientContext::Conj(Term term) {
  return kComplexes.contains(term.dtype()) ? Op("Conj", {term}) : term;
}

Status NoGradient(GradientContext& /*context*/) { return OkStatus(); }

Status PassGradients(GradientContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) {
    if (context.has_gradient(i)) context.Set(i, context.gradient(i));
  }
  return OkStatus();
}

}  // namespace thaw::impl
