// Special functions that the C library lacks, so that the simulator can run them as a GPU does.
#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_SPECIAL_FUNCTIONS_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_SPECIAL_FUNCTIONS_H_

#include <cmath>
#include <numbers>

#include "kernels/cuda/launch/qualifiers.h"

namespace thaw::impl::gpu {

// The x >= 0 at which erf is `inside` and erfc is `outside`. The smaller of the two is exact.
THAW_DEVICE inline double SolveErf(double inside, double outside) {
  if (!(outside > 0)) return outside == 0 ? HUGE_VAL : NAN;
  // Abramowitz and Stegun's 26.2.22 is within 0.003, and Halley's method triples the digits.
  const double t = std::sqrt(2 * (std::numbers::ln2 - std::log(outside)));
  const double quantile = t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t));
  double x = inside < 0.01 ? inside : quantile / std::numbers::sqrt2;
#pragma unroll 1
  for (int round = 0; round < 4; ++round) {
    const double excess = inside < outside ? std::erf(x) - inside : outside - std::erfc(x);
    const double root = std::exp(x * x / 2);  // Its square would overflow.
    const double step = excess * root * root / (2 * std::numbers::inv_sqrtpi);
    x -= step / (1 + x * step);
  }
  return x;
}

THAW_DEVICE inline double InverseErf(double y) {
  return std::copysign(SolveErf(std::abs(y), 1 - std::abs(y)), y);
}

THAW_DEVICE inline double NormalQuantile(double p) {
  const double x = SolveErf(std::abs(2 * p - 1), 2 * (p < 0.5 ? p : 1 - p));
  return std::copysign(std::numbers::sqrt2 * x, p - 0.5);
}

THAW_DEVICE inline double LogGamma(double x) {
#ifdef __CUDACC__
  return lgamma(x);
#else
  int sign = 0;  // std::lgamma writes it to a global, on which sessions would race.
  return lgamma_r(x, &sign);
#endif
}

// Reflects a negative x, steps up to ten, and sums the asymptotic series there.
THAW_DEVICE inline double Digamma(double x) {
  double sum = 0;
  if (x <= 0) {
    const double fraction = x - std::rint(x);
    if (!(std::abs(fraction) > 0)) return NAN;
    sum = -std::numbers::pi / std::tan(std::numbers::pi * fraction);
    x = 1 - x;
  }
  for (; x < 10; x += 1) sum -= 1 / x;
  // Bernoulli's B(2n) / 2n, from n = 7 down.
  constexpr double kTerms[] = {1. / 12,  -691. / 32760, 1. / 132, -1. / 240,
                               1. / 252, -1. / 120,     1. / 12};
  const double inverse_square = 1 / (x * x);
  double series = 0;
  for (const double term : kTerms) series = (series + term) * inverse_square;
  return sum + std::log(x) - 0.5 / x - series;
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_SPECIAL_FUNCTIONS_H_
