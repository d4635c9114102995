// Functions of single elements that several ops share.
#ifndef THAW_KERNELS_MATH_SCALAR_MATH_H_
#define THAW_KERNELS_MATH_SCALAR_MATH_H_

#include <cmath>
#include <complex>
#include <type_traits>

#include "core/dispatch.h"

namespace thaw::impl {

// Unlike std::conj, keeps a real number real.
template <typename T>
T Conjugate(T x) {
  if constexpr (kIsComplex<T>) {
    return std::conj(x);
  } else {
    return x;
  }
}

template <typename T>
bool IsNanElement(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(x);
  } else {
    return false;
  }
}

// Both give NaN where either argument is NaN, and treat the parts of a complex number apart.
template <typename T>
T Larger(T x, T y) {
  if constexpr (kIsComplex<T>) {
    return {Larger(x.real(), y.real()), Larger(x.imag(), y.imag())};
  } else {
    return x < y || IsNanElement(y) ? y : x;
  }
}
template <typename T>
T Smaller(T x, T y) {
  if constexpr (kIsComplex<T>) {
    return {Smaller(x.real(), y.real()), Smaller(x.imag(), y.imag())};
  } else {
    return y < x || IsNanElement(y) ? y : x;
  }
}

// Applies `round` to a float or to each part of a complex number. An integer stays as it is.
template <typename T, typename Round>
T RoundedBy(T x, Round round) {
  if constexpr (std::is_integral_v<T>) {
    return x;
  } else if constexpr (kIsComplex<T>) {
    return {round(x.real()), round(x.imag())};
  } else {
    return round(x);
  }
}

template <typename T>
T Logistic(T x) {
  return T{1} / (T{1} + std::exp(-x));
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_SCALAR_MATH_H_
