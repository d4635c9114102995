// An Activation, one element at a time. It is constexpr so that device code can call it.
#ifndef THAW_KERNELS_PRODUCT_ACTIVATION_CURVE_H_
#define THAW_KERNELS_PRODUCT_ACTIVATION_CURVE_H_

#include <cmath>
#include <numbers>

#include "kernels/simd/epilogue.h"

namespace thaw::impl {

template <typename T>
constexpr T CurveAt(const Activation& activation, T x) {
  using enum Activation::Curve;
  constexpr T kHalfRootOfTwo = std::numbers::sqrt2 / 2;
  constexpr T kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  switch (activation.curve) {
    case kNone:
      break;
    case kLeakyRelu:
      return x > 0 ? x : x * activation.alpha;
    case kElu:
      return x < 0 ? std::expm1(x) : x;
    case kTanh:
      return std::tanh(x);
    case kSigmoid:
      return 1 / (1 + std::exp(-x));
    case kGelu:
      return x / 2 * std::erfc(-x * kHalfRootOfTwo);
    case kTanhGelu:
      return x / 2 * (1 + std::tanh(kRootOfTwoOverPi * (x + T(0.044715) * x * x * x)));
  }
  return x;
}

template <typename T>
constexpr T Activated(const Activation& activation, T x) {
  const T y = CurveAt(activation, x);
  return y < activation.low ? activation.low : y > activation.high ? activation.high : y;
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_ACTIVATION_CURVE_H_
