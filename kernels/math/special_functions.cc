// The error function, the gamma function and their relatives.
#include <cmath>
#include <numbers>

#include "kernels/math/chain_rule.h"
#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"
#include "unsupported/Eigen/SpecialFunctions"

namespace thaw::impl {
namespace {

// Eigen's own gives an infinity for what is no probability.
double NormalQuantile(double p) { return p >= 0 && p <= 1 ? Eigen::numext::ndtri(p) : NAN; }

double InverseErf(double y) {
  const double tail = (1 - std::abs(y)) / 2;
  const double x = std::copysign(NormalQuantile(tail) / std::numbers::sqrt2, y);
  if (std::abs(y) > 0.5) return x;
  // A step of Newton's method restores the digits of a small y that `tail` rounded off.
  return x - (std::erf(x) - y) * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
}

// std::lgamma writes the sign to a global, on which threads would race.
double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double Digamma(double x) { return Eigen::numext::digamma(x); }

// Eigen would step from a negative x up to zero, one at a time. The terms of that sum are
// also the difference of two series at positive points.
double Polygamma(double order, double x) {
  const auto at = [order](double point) { return Eigen::numext::polygamma(order, point); };
  if (order >= 1 && x == HUGE_VAL) return 0;
  const double fraction = x - std::floor(x);
  if (!(order >= 1 && x < -1 && fraction > 0)) return at(x);
  return at(fraction) + (std::fmod(order, 2) == 1 ? 1 : -1) * (at(1 - fraction) - at(1 - x));
}

Status PolygammaGradient(GradientContext& context) {
  const Term slope = Apply("Polygamma", 1 + context.input(0), context.input(1));
  context.Set(1, SumToOperand(context, 1, context.gradient() * slope));
  return OkStatus();
}

Term ErfSlope(Term x) { return 2 * std::numbers::inv_sqrtpi * Apply("Exp", -Apply("Square", x)); }

Term NormalDensity(Term x) {
  return std::numbers::inv_sqrtpi / std::numbers::sqrt2 * Apply("Exp", -0.5 * x * x);
}

template <double (*kFunction)(double)>
OpBuilder OpInDouble(Registry& registry, std::string_view signature) {
  return UnaryOp<kFloats>(registry, signature,
                          []<typename T>(T x) { return static_cast<T>(kFunction(x)); },
                          {.cost = Cost::kHeavy});
}

}  // namespace

void RegisterSpecialFunctions(Registry& registry) {
  UnaryOp<kFloats>(registry, "Erf(x: T) -> (y: T)", [](auto x) { return std::erf(x); },
                   {.tuned = TunedUnary::kErf, .cost = Cost::kHeavy})
      .Gradient(ChainRule([](UnaryTerms t) { return t.dy * ErfSlope(t.x); }));
  UnaryOp<kFloats>(registry, "Erfc(x: T) -> (y: T)", [](auto x) { return std::erfc(x); },
                   {.cost = Cost::kHeavy})
      .Gradient(ChainRule([](UnaryTerms t) { return -t.dy * ErfSlope(t.x); }));
  OpInDouble<InverseErf>(registry, "Erfinv(x: T) -> (y: T)").Gradient(ChainRule([](UnaryTerms t) {
    return t.dy / ErfSlope(t.y);
  }));
  OpInDouble<NormalQuantile>(registry, "Ndtri(x: T) -> (y: T)")
      .Gradient(ChainRule([](UnaryTerms t) { return t.dy / NormalDensity(t.y); }));
  OpInDouble<LogGamma>(registry, "Lgamma(x: T) -> (y: T)").Gradient(ChainRule([](UnaryTerms t) {
    return t.dy * Apply("Digamma", t.x);
  }));
  OpInDouble<Digamma>(registry, "Digamma(x: T) -> (y: T)").Gradient(ChainRule([](UnaryTerms t) {
    return t.dy * Apply("Polygamma", 1 + ZeroFor(t.x), t.x);
  }));
  BinaryOp<kFloats>(registry, "Polygamma(a: T, x: T) -> (z: T)",
                    []<typename T>(T order, T x) { return static_cast<T>(Polygamma(order, x)); },
                    {.cost = Cost::kHeavy})
      .Gradient(PolygammaGradient);
}

}  // namespace thaw::impl
