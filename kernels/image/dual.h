// Numbers that carry their derivatives, so that one formula gives both a value and its gradient.
#ifndef THAW_KERNELS_IMAGE_DUAL_H_
#define THAW_KERNELS_IMAGE_DUAL_H_

#include <array>
#include <cmath>
#include <compare>

namespace thaw::impl {

// A value, and its slope along each of four variables: three channels and an amount.
struct Dual {
  static constexpr int kVariables = 4;

  Dual(double constant) : value(constant) {}  // NOLINT(google-explicit-constructor)
  static Dual Variable(double value, int index) {
    Dual variable = value;
    variable.slopes[index] = 1;
    return variable;
  }

  friend Dual operator+(const Dual& a, const Dual& b) {
    return Chain(a.value + b.value, 1, a, 1, b);
  }
  friend Dual operator-(const Dual& a, const Dual& b) {
    return Chain(a.value - b.value, 1, a, -1, b);
  }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return Chain(a.value * b.value, b.value, a, a.value, b);
  }
  friend Dual operator/(const Dual& a, const Dual& b) {
    const double quotient = a.value / b.value;
    return Chain(quotient, 1 / b.value, a, -quotient / b.value, b);
  }
  friend bool operator==(const Dual& a, const Dual& b) { return a.value == b.value; }
  friend auto operator<=>(const Dual& a, const Dual& b) { return a.value <=> b.value; }
  // NOLINTBEGIN(readability-identifier-naming): generic code finds these beside those of std.
  friend Dual abs(const Dual& a) { return a.value < 0 ? 0 - a : a; }
  friend Dual floor(const Dual& a) { return std::floor(a.value); }
  // NOLINTEND(readability-identifier-naming)

  double value;
  std::array<double, kVariables> slopes = {};

 private:
  static Dual Chain(double value, double along_a, const Dual& a, double along_b, const Dual& b) {
    Dual result = value;
    for (int i = 0; i < kVariables; ++i) {
      result.slopes[i] = along_a * a.slopes[i] + along_b * b.slopes[i];
    }
    return result;
  }
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_IMAGE_DUAL_H_
