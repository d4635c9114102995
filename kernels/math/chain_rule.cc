#include "kernels/math/chain_rule.h"

namespace thaw::impl {

Term Apply(std::string_view op, Term x) { return x.context->Op(op, {x}); }
Term Apply(std::string_view op, Term x, Term y) { return x.context->Op(op, {x, y}); }
Term ZeroFor(Term term) { return term.context->Number(0, term.dtype()); }

Term IsNonzero(Term term) {
  return term.context->Cast(Apply("NotEqual", term, ZeroFor(term)), term.dtype());
}

Term OnlyWhere(Term condition, Term term) {
  return term.context->Op("SelectV2", {condition, term, ZeroFor(term)});
}

Term ExceptWhere(Term condition, Term term) {
  return term.context->Op("SelectV2", {condition, ZeroFor(term), term});
}

Term SumToOperand(GradientContext& context, int input, Term gradient) {
  const Tensor* other = context.ValueOf(context.input(1 - input));
  if (other != nullptr && other->rank() == 0) return gradient;
  return context.SumLike(gradient, context.input(input));
}

void SetPartials(GradientContext& context, const Partials& partials) {
  if (context.wants(0)) context.Set(0, SumToOperand(context, 0, partials.dx));
  if (context.wants(1)) context.Set(1, SumToOperand(context, 1, partials.dy));
}

Status ApplyChainRule(GradientContext& context, Term (*formula)(UnaryTerms)) {
  context.Set(0, formula({.x = context.Conj(context.input(0)),
                          .y = context.Conj(context.output()),
                          .dy = context.gradient()}));
  return OkStatus();
}

Status ApplyChainRule(GradientContext& context, Partials (*formula)(BinaryTerms)) {
  SetPartials(context, formula({.x = context.Conj(context.input(0)),
                                .y = context.Conj(context.input(1)),
                                .z = context.Conj(context.output()),
                                .dz = context.gradient()}));
  return OkStatus();
}

Status GradientByGradOp(GradientContext& context) {
  context.Set(0, Apply(Cat(context.call().op->name, "Grad"), context.output(), context.gradient()));
  return OkStatus();
}

}  // namespace thaw::impl
