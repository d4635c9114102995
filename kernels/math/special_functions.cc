// The error function, the gamma function and their relatives.
#include <cmath>
#include <numbers>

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

template <double (*kFunction)(double)>
void OpInDouble(Registry& registry, std::string_view signature) {
  UnaryOp<kFloats>(registry, signature,
                   []<typename T>(T x) { return static_cast<T>(kFunction(x)); },
                   {.cost = Cost::kHeavy});
}

}  // namespace

void RegisterSpecialFunctions(Registry& registry) {
  UnaryOp<kFloats>(registry, "Erf(x: T) -> (y: T)", [](auto x) { return std::erf(x); },
                   {.tuned = TunedUnary::kErf, .cost = Cost::kHeavy});
  UnaryOp<kFloats>(registry, "Erfc(x: T) -> (y: T)", [](auto x) { return std::erfc(x); },
                   {.cost = Cost::kHeavy});
  OpInDouble<InverseErf>(registry, "Erfinv(x: T) -> (y: T)");
  OpInDouble<NormalQuantile>(registry, "Ndtri(x: T) -> (y: T)");
  OpInDouble<LogGamma>(registry, "Lgamma(x: T) -> (y: T)");
  OpInDouble<Digamma>(registry, "Digamma(x: T) -> (y: T)");
}

}  // namespace thaw::impl
