// Sums, products, powers and signs.
#include "kernels/math/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/math/ops.h"
#include "kernels/math/scalar_math.h"

namespace thaw::impl {
namespace {

constexpr auto kPower = []<typename T>(T base, T exponent) -> T {
  if constexpr (std::is_integral_v<T>) {
    T result = 1;
    for (; exponent > 0; exponent >>= 1, base *= base) {
      if (exponent & 1) result *= base;
    }
    return result;
  } else {
    return std::pow(base, exponent);
  }
};

Status RequireWholePower(const Tensor& base, const Tensor& exponents) {
  if (base.size() == 0 || !kIndices.contains(exponents.dtype())) return OkStatus();
  for (int64_t exponent : Indices(exponents)) {
    THAW_REQUIRE(exponent >= 0, "an integer cannot be raised to the negative power ", exponent);
  }
  return OkStatus();
}

constexpr auto kSignOf = []<typename T>(T x) -> T {
  if constexpr (kIsComplex<T>) {
    return x == T{0} ? x : x / std::abs(x);
  } else {
    return x > 0 ? 1 : x < 0 ? -1 : x;
  }
};

}  // namespace

BinaryFunction Addition() {
  return MakeBinary<kNumbers | kQuantized>(std::plus(), {.tuned = TunedBinary::kAdd});
}

UnaryFunction SquaredMagnitude() {
  return MakeUnary<kNumbers>([](auto x) { return x * Conjugate(x); },
                             {.tuned = TunedUnary::kSquare});
}

void RegisterArithmetic(Registry& registry) {
  BinaryOp<kNumbers | DType::kString>(registry, "Add(x: T, y: T) -> (z: T)", std::plus(),
                                      {.tuned = TunedBinary::kAdd});
  BinaryOp<kNumbers>(registry, "AddV2(x: T, y: T) -> (z: T)", std::plus(),
                     {.tuned = TunedBinary::kAdd});
  BinaryOp<kNumbers>(registry, "Sub(x: T, y: T) -> (z: T)", std::minus(),
                     {.tuned = TunedBinary::kSub});
  BinaryOp<kNumbers>(registry, "Mul(x: T, y: T) -> (z: T)", std::multiplies(),
                     {.tuned = TunedBinary::kMul});
  BinaryOp<kInexact>(registry, "MulNoNan(x: T, y: T) -> (z: T)",
                     []<typename T>(T x, T y) { return y == T{0} ? T{0} : x * y; });
  BinaryOp<kInexact | kIndices>(registry, "SquaredDifference(x: T, y: T) -> (z: T)",
                                [](auto x, auto y) { return Conjugate(x - y) * (x - y); },
                                {.tuned = TunedBinary::kSquaredDifference});
  BinaryOp<kInexact | kSigned>(
      registry, "Pow(x: T, y: T) -> (z: T)", kPower,
      {.tuned = TunedBinary::kPow, .cost = Cost::kHeavy, .check = RequireWholePower});

  UnaryOp<kInexact | kSigned>(registry, "Neg(x: T) -> (y: T)", std::negate(),
                              {.tuned = TunedUnary::kNeg});
  UnaryOp<kNumbers>(registry, "Square(x: T) -> (y: T)", [](auto x) { return x * x; },
                    {.tuned = TunedUnary::kSquare});
  UnaryOp<kFloats | kSigned>(registry, "Abs(x: T) -> (y: T)", [](auto x) { return std::abs(x); },
                             {.tuned = TunedUnary::kAbs});
  UnaryOp<kInexact | kSigned>(registry, "Sign(x: T) -> (y: T)", kSignOf);
}

}  // namespace thaw::impl
