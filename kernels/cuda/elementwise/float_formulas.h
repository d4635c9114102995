// The functions of functions.h, for float and double. Those of a few instructions are inlined
// into each lane; the rest are compiled once, and called.
#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_FLOAT_FORMULAS_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_FLOAT_FORMULAS_H_

#include <cmath>
#include <type_traits>

#include "kernels/activation/selu.h"
#include "kernels/cuda/elementwise/functions.h"
#include "kernels/cuda/elementwise/special_functions.h"
#include "kernels/cuda/launch/elements.h"

namespace thaw::impl::gpu {

template <typename T>
constexpr bool IsNanValue(T x) {
  if constexpr (std::is_floating_point_v<T>) return x != x;  // NOLINT(misc-redundant-expression)
  return false;
}

// Both give NaN where either argument is NaN.
template <typename T>
constexpr T MaximumOf(T x, T y) {
  return x < y || IsNanValue(y) ? y : x;
}
template <typename T>
constexpr T MinimumOf(T x, T y) {
  return y < x || IsNanValue(y) ? y : x;
}

// clang-format off
// In double whatever the dtype, as on the CPU.
__attribute__((noinline)) THAW_DEVICE inline double SpecialFormula(Unary function, double x) {
  switch (function) {
    case Unary::kErfinv: return InverseErf(x);
    case Unary::kNdtri:  return NormalQuantile(x);
    case Unary::kLgamma: return LogGamma(x);
    default:             return Digamma(x);
  }
}

template <typename T>
__attribute__((noinline)) THAW_DEVICE T LongFormula(Unary function, T x) {
  switch (function) {
    case Unary::kSign:       return x > 0 ? 1 : x < 0 ? -1 : x;
    case Unary::kReciprocal: return 1 / x;
    case Unary::kSqrt:       return std::sqrt(x);
    case Unary::kRsqrt:      return 1 / std::sqrt(x);
    case Unary::kExp:        return std::exp(x);
    case Unary::kExpm1:      return std::expm1(x);
    case Unary::kLog:        return std::log(x);
    case Unary::kLog1p:      return std::log1p(x);
    case Unary::kSigmoid:    return 1 / (1 + std::exp(-x));
    case Unary::kTanh:       return std::tanh(x);
    case Unary::kElu:        return x < 0 ? std::expm1(x) : x;
    case Unary::kSelu:       return x < 0 ? T{kSeluScaledAlpha} * std::expm1(x) : T{kSeluScale} * x;
    case Unary::kSoftplus:   return MaximumOf<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
    case Unary::kSoftsign:   return x / (1 + std::abs(x));
    case Unary::kSin:        return std::sin(x);
    case Unary::kCos:        return std::cos(x);
    case Unary::kTan:        return std::tan(x);
    case Unary::kAsin:       return std::asin(x);
    case Unary::kAcos:       return std::acos(x);
    case Unary::kAtan:       return std::atan(x);
    case Unary::kSinh:       return std::sinh(x);
    case Unary::kCosh:       return std::cosh(x);
    case Unary::kAsinh:      return std::asinh(x);
    case Unary::kAcosh:      return std::acosh(x);
    case Unary::kAtanh:      return std::atanh(x);
    case Unary::kErf:        return std::erf(x);
    case Unary::kErfc:       return std::erfc(x);
    case Unary::kRound:      return std::rint(x);
    case Unary::kFloor:      return std::floor(x);
    case Unary::kCeil:       return std::ceil(x);
    case Unary::kIsNan:      return std::isnan(x);
    case Unary::kIsInf:      return std::isinf(x);
    case Unary::kIsFinite:   return std::isfinite(x);
    default:                 return SpecialFormula(function, x);
  }
}

template <typename T>
THAW_DEVICE T FloatFormula(Unary function, T x, T parameter) {
  switch (function) {
    case Unary::kNeg:       return -x;
    case Unary::kAbs:       return std::abs(x);
    case Unary::kSquare:    return x * x;
    case Unary::kRelu:      return MaximumOf<T>(x, 0);
    case Unary::kRelu6:     return MinimumOf<T>(MaximumOf<T>(x, 0), 6);
    case Unary::kLeakyRelu: return x > 0 ? x : x * parameter;
    default:                return LongFormula(function, x);
  }
}

// A quotient of halves is rounded to a half first, which may already make it whole.
template <typename T>
THAW_DEVICE T RoundedAs(DType dtype, T x) {
  if (dtype == DType::kHalf) return Widen(ToHalf(x));
  return dtype == DType::kBfloat16 ? Widen(ToBFloat16(x)) : x;
}

template <typename T>
constexpr T WithSignOfDivisor(T remainder, T y) {
  return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

// The operands are in the op's order: (y, dy) for a root or a squashing function's gradient,
// and (dy, x or y) for a rectifier's.
template <typename T>
__attribute__((noinline)) THAW_DEVICE T LongFormula(Binary function, T a, T b, T parameter,
                                                    DType dtype) {
  switch (function) {
    case Binary::kPow:              return b == 2 ? a * a : std::pow(a, b);
    case Binary::kDiv:              return a / b;
    case Binary::kFloorDiv:         return std::floor(RoundedAs(dtype, a / b));
    case Binary::kTruncateDiv:      return std::trunc(RoundedAs(dtype, a / b));
    case Binary::kMod:              return std::fmod(a, b);
    case Binary::kFloorMod:         return WithSignOfDivisor(std::fmod(a, b), b);
    case Binary::kEqual:            return a == b;
    case Binary::kNotEqual:         return a != b;
    case Binary::kLess:             return a < b;
    case Binary::kLessEqual:        return a <= b;
    case Binary::kGreater:          return a > b;
    case Binary::kGreaterEqual:     return a >= b;
    case Binary::kApproximateEqual: return std::abs(a - b) <= parameter;
    case Binary::kMulNoNan:         return b == 0 ? 0 : a * b;
    case Binary::kDivNoNan:         return b == 0 ? 0 : a / b;
    case Binary::kXdivy:            return a == 0 ? 0 : a / b;
    case Binary::kXlogy:            return a == 0 ? 0 : a * std::log(b);
    case Binary::kXlog1py:          return a == 0 ? 0 : a * std::log1p(b);
    case Binary::kAtan2:            return std::atan2(a, b);
    case Binary::kNextAfter:        return std::nextafter(a, b);
    case Binary::kReciprocalGrad:   return b == 0 ? 0 : -b * (a * a);
    case Binary::kSqrtGrad:         return b == 0 ? 0 : T{0.5} * b / a;
    case Binary::kRsqrtGrad:        return b == 0 ? 0 : T{-0.5} * b * a * (a * a);
    case Binary::kRelu6Grad:        return a * static_cast<T>(b > 0 && b < 6);
    case Binary::kLeakyReluGrad:    return a * (b > 0 ? 1 : parameter);
    case Binary::kEluGrad:          return b < 0 ? a * (b + 1) : a;
    case Binary::kSeluGrad:         return a * (b < 0 ? b + T{kSeluScaledAlpha} : T{kSeluScale});
    case Binary::kSoftplusGrad:     return a * (1 / (1 + std::exp(-b)));
    case Binary::kSoftsignGrad:     return a / ((1 + std::abs(b)) * (1 + std::abs(b)));
    default:                        return NAN;
  }
}

template <typename T>
THAW_DEVICE T FloatFormula(Binary function, T a, T b, T parameter, DType dtype) {
  switch (function) {
    case Binary::kAdd:               return a + b;
    case Binary::kSub:               return a - b;
    case Binary::kMul:               return a * b;
    case Binary::kSquaredDifference: return (a - b) * (a - b);
    case Binary::kMaximum:           return MaximumOf(a, b);
    case Binary::kMinimum:           return MinimumOf(a, b);
    case Binary::kReluGrad:          return a * static_cast<T>(b > 0);
    case Binary::kSigmoidGrad:       return b * a * (1 - a);
    case Binary::kTanhGrad:          return b * (1 - a * a);
    default:                         return LongFormula(function, a, b, parameter, dtype);
  }
}
// clang-format on

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_FLOAT_FORMULAS_H_
