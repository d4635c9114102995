// Making complex numbers, and taking them apart.
#include <complex>

#include "kernels/math/chain_rule.h"
#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

template <typename Function>
OpBuilder RealValuedOp(Registry& registry, std::string_view signature, Function function,
                       Cost cost) {
  OpBuilder op = UnaryOp<kComplexes>(registry, signature, function,
                                     {.cost = cost, .default_type = DType::kComplex64});
  op.Attrs("Tout: wide_floats = float32");
  return op;
}

// Both have the dtype of `like`.
Term AsRealPart(Term part, Term like) { return part.context->Cast(part, like.dtype()); }
Term AsImaginaryPart(Term part, Term like) {
  return part.context->Op("Complex", {ZeroFor(part), part}, {{"Tout", Attr::Of(like.dtype())}});
}

Status ComplexGradient(GradientContext& context) {
  const Attrs attrs = {{"Tout", context.attrs().Get("T")}};
  SetPartials(context, {context.Op("Real", {context.gradient()}, attrs),
                        context.Op("Imag", {context.gradient()}, attrs)});
  return OkStatus();
}

Status ComplexAbsGradient(GradientContext& context) {
  const Term x = context.input(0);
  context.Set(0, x * AsRealPart(Apply("DivNoNan", context.gradient(), context.output()), x));
  return OkStatus();
}

}  // namespace

void RegisterComplex(Registry& registry) {
  BinaryOp<kWideFloats>(registry, "Complex(real: T, imag: T) -> (out: Tout)",
                        [](auto real, auto imag) { return std::complex(real, imag); },
                        {.default_type = DType::kFloat})
      .Attrs("Tout: complexes = complex64")
      .Gradient(ComplexGradient);
  UnaryOp<kComplexes>(registry, "Conj(input: T) -> (output: T)",
                      [](auto x) { return std::conj(x); }, {.default_type = DType::kComplex64})
      .Gradient(ChainRule([](UnaryTerms t) { return Apply("Conj", t.dy); }));
  RealValuedOp(
      registry, "Real(input: T) -> (output: Tout)", [](auto x) { return x.real(); }, Cost::kLight)
      .Gradient(ChainRule([](UnaryTerms t) { return AsRealPart(t.dy, t.x); }));
  RealValuedOp(
      registry, "Imag(input: T) -> (output: Tout)", [](auto x) { return x.imag(); }, Cost::kLight)
      .Gradient(ChainRule([](UnaryTerms t) { return AsImaginaryPart(t.dy, t.x); }));
  RealValuedOp(
      registry, "ComplexAbs(x: T) -> (y: Tout)", [](auto x) { return std::abs(x); }, Cost::kHeavy)
      .Gradient(ComplexAbsGradient);
  RealValuedOp(
      registry, "Angle(input: T) -> (output: Tout)", [](auto x) { return std::arg(x); },
      Cost::kHeavy)
      .Gradient(ChainRule([](UnaryTerms t) { return AsImaginaryPart(t.dy, t.x) / t.x; }));
}

}  // namespace thaw::impl
