// Sums, products, powers and signs.
#include "kernels/math/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/math/chain_rule.h"
#include "kernels/math/checks.h"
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
  return base.size() == 0 ? OkStatus() : RequireNoNegativeInteger(exponents);
}

constexpr auto kSignOf = []<typename T>(T x) -> T {
  if constexpr (kIsComplex<T>) {
    return x == T{0} ? x : x / std::abs(x);
  } else {
    return x > 0 ? 1 : x < 0 ? -1 : x;
  }
};

Status AddGradient(GradientContext& context) {
  SetPartials(context, {context.gradient(), context.gradient()});
  return OkStatus();
}

// Negates after summing, when there are fewer elements.
Status SubGradient(GradientContext& context) {
  context.Set(0, SumToOperand(context, 0, context.gradient()));
  context.Set(1, -SumToOperand(context, 1, context.gradient()));
  return OkStatus();
}

// The result is real even for complex numbers, so their difference is not conjugated.
Status SquaredDifferenceGradient(GradientContext& context) {
  const Term dz = context.gradient();
  const Term dx = (dz + context.Conj(dz)) * (context.input(0) - context.input(1));
  context.Set(0, SumToOperand(context, 0, dx));
  context.Set(1, -SumToOperand(context, 1, dx));
  return OkStatus();
}

// Where the base has no logarithm, the exponent gets a gradient of zero.
constexpr auto kPowerPartials = [](BinaryTerms t) {
  GradientContext& context = *t.x.context;
  const Term one = context.Number(1, t.x.dtype());
  const Term has_log =
      Apply(kComplexes.contains(t.x.dtype()) ? "NotEqual" : "Greater", t.x, ZeroFor(t.x));
  return Partials{t.dz * t.y * Apply("Pow", t.x, t.y - one),
                  t.dz * t.z * Apply("Log", context.Op("SelectV2", {has_log, t.x, one}))};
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
                                      {.tuned = TunedBinary::kAdd})
      .Gradient(AddGradient);
  BinaryOp<kNumbers>(registry, "AddV2(x: T, y: T) -> (z: T)", std::plus(),
                     {.tuned = TunedBinary::kAdd})
      .Gradient(AddGradient);
  BinaryOp<kNumbers>(registry, "Sub(x: T, y: T) -> (z: T)", std::minus(),
                     {.tuned = TunedBinary::kSub})
      .Gradient(SubGradient);
  BinaryOp<kNumbers>(registry, "Mul(x: T, y: T) -> (z: T)", std::multiplies(),
                     {.tuned = TunedBinary::kMul})
      .Gradient(ChainRule([](BinaryTerms t) {
        return Partials{t.dz * t.y, t.dz * t.x};
      }));
  BinaryOp<kInexact>(registry, "MulNoNan(x: T, y: T) -> (z: T)", []<typename T>(T x, T y) {
    return y == T{0} ? T{0} : x * y;
  }).Gradient(ChainRule([](BinaryTerms t) {
    return Partials{Apply("MulNoNan", t.dz, t.y), Apply("MulNoNan", t.x, t.dz)};
  }));
  BinaryOp<kInexact | kIndices>(registry, "SquaredDifference(x: T, y: T) -> (z: T)",
                                [](auto x, auto y) { return Conjugate(x - y) * (x - y); },
                                {.tuned = TunedBinary::kSquaredDifference})
      .Gradient(SquaredDifferenceGradient);
  BinaryOp<kInexact | kSigned>(
      registry, "Pow(x: T, y: T) -> (z: T)", kPower,
      {.tuned = TunedBinary::kPow, .cost = Cost::kHeavy, .check = RequireWholePower})
      .Gradient(ChainRule(kPowerPartials));

  UnaryOp<kInexact | kSigned>(registry, "Neg(x: T) -> (y: T)", std::negate(),
                              {.tuned = TunedUnary::kNeg})
      .Gradient(ChainRule([](UnaryTerms t) { return -t.dy; }));
  UnaryOp<kNumbers>(registry, "Square(x: T) -> (y: T)", [](auto x) { return x * x; },
                    {.tuned = TunedUnary::kSquare})
      .Gradient(ChainRule([](UnaryTerms t) { return 2 * t.dy * t.x; }));
  UnaryOp<kFloats | kSigned>(registry, "Abs(x: T) -> (y: T)", [](auto x) { return std::abs(x); },
                             {.tuned = TunedUnary::kAbs})
      .Gradient(ChainRule([](UnaryTerms t) { return t.dy * Apply("Sign", t.x); }));
  UnaryOp<kInexact | kSigned>(registry, "Sign(x: T) -> (y: T)", kSignOf)
      .Gradient(ChainRule([](UnaryTerms t) { return Apply("ZerosLike", t.dy); }));
}

}  // namespace thaw::impl
