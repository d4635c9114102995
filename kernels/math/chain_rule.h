// Makes the gradient of an elementwise op from its formula:
//
//   .Gradient(ChainRule([](UnaryTerms t) { return t.dy * Apply("Cos", t.x); }))
//
// The formula is that for real numbers. It holds for complex ones too, as the terms of the
// forward pass arrive conjugated.
#ifndef THAW_KERNELS_MATH_CHAIN_RULE_H_
#define THAW_KERNELS_MATH_CHAIN_RULE_H_

#include <string_view>

#include "core/gradient.h"

namespace thaw::impl {

// Of y = f(x).
struct UnaryTerms {
  Term x, y, dy;
};

// Of z = f(x, y).
struct BinaryTerms {
  Term x, y, z, dz;
};

// Both have the shape of z.
struct Partials {
  Term dx, dy;
};

Term Apply(std::string_view op, Term x);
Term Apply(std::string_view op, Term x, Term y);
// A scalar.
Term ZeroFor(Term term);
// One or zero, in the dtype of `term`.
Term IsNonzero(Term term);
// `term` where `condition` holds, or where it does not. Zero elsewhere, even for NaN.
Term OnlyWhere(Term condition, Term term);
Term ExceptWhere(Term condition, Term term);

// Sums a gradient with the shape of a binary op's output to that of an input.
Term SumToOperand(GradientContext& context, int input, Term gradient);
void SetPartials(GradientContext& context, const Partials& partials);

Status ApplyChainRule(GradientContext& context, Term (*formula)(UnaryTerms));
Status ApplyChainRule(GradientContext& context, Partials (*formula)(BinaryTerms));

template <typename Formula>
GradientFunction ChainRule(Formula /*formula*/) {
  return [](GradientContext& context) { return ApplyChainRule(context, Formula()); };
}

// For an op such as Sqrt, whose SqrtGrad(y, dy) does all the work, conjugation included.
Status GradientByGradOp(GradientContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_CHAIN_RULE_H_
