// Quotients and remainders.
#include <cmath>
#include <type_traits>

#include "kernels/math/chain_rule.h"
#include "kernels/math/checks.h"
#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"
#include "kernels/math/scalar_math.h"

namespace thaw::impl {
namespace {

Status RequireDivisors(const Tensor& x, const Tensor& y) {
  return x.size() == 0 ? OkStatus() : RequireNoIntegerZero(y);
}

// Dividing the lowest integer by -1 traps, so -1 never reaches the instruction.
template <typename T>
bool IsIntegerMinusOne(T y) {
  return kSigned.contains(kDTypeOf<T>) && y == static_cast<T>(-1);
}

constexpr auto kQuotient = []<typename T>(T x, T y) -> T {
  return IsIntegerMinusOne(y) ? -x : x / y;
};

// Has the sign of x.
constexpr auto kRemainder = []<typename T>(T x, T y) -> T {
  if constexpr (std::is_integral_v<T>) {
    return IsIntegerMinusOne(y) ? 0 : x % y;
  } else {
    return std::fmod(x, y);
  }
};

// Whether truncating a quotient that left `remainder` rounded it up.
template <typename T>
bool WasRoundedUp(T remainder, T y) {
  if constexpr (std::is_signed_v<T>) {
    return remainder != 0 && (remainder < 0) != (y < 0);
  } else {
    return false;
  }
}

// A quotient of halves is rounded to a half first, which may already make it whole.
template <typename T, typename Round>
T WholeQuotient(T x, T y, Round round) {
  if constexpr (kHalves.contains(kDTypeOf<T>)) {
    const T quotient(static_cast<float>(x) / static_cast<float>(y));
    return T(round(static_cast<float>(quotient)));
  } else {
    return RoundedBy(kQuotient(x, y), round);
  }
}

constexpr auto kFloorQuotient = []<typename T>(T x, T y) -> T {
  if constexpr (std::is_integral_v<T>) {
    return kQuotient(x, y) - (WasRoundedUp(kRemainder(x, y), y) ? 1 : 0);
  } else {
    return WholeQuotient(x, y, [](auto part) { return std::floor(part); });
  }
};

// Has the sign of y.
constexpr auto kFloorRemainder = []<typename T>(T x, T y) -> T {
  const T remainder = kRemainder(x, y);
  return WasRoundedUp(remainder, y) ? remainder + y : remainder;
};

constexpr auto kTruncatedQuotient = [](auto x, auto y) {
  return WholeQuotient(x, y, [](auto part) { return std::trunc(part); });
};

// Negates after summing, when there are fewer elements.
Status QuotientGradient(GradientContext& context) {
  const Term dx =
      Apply(context.call().op->name, context.gradient(), context.Conj(context.input(1)));
  context.Set(0, SumToOperand(context, 0, dx));
  context.Set(1, -SumToOperand(context, 1, dx * context.Conj(context.output())));
  return OkStatus();
}

// `quotient` is the op that rounds as the remainder does.
Partials RemainderPartials(BinaryTerms t, std::string_view quotient) {
  return {t.dz, -t.dz * Apply(quotient, t.x, t.y)};
}

Status ReciprocalGradGradient(GradientContext& context) {
  const Term y = context.input(0);
  const Term dz = context.gradient();
  context.Set(0, -2 * context.Conj(dz * y) * context.input(1));
  context.Set(1, Apply("ReciprocalGrad", context.Conj(y), dz));
  return OkStatus();
}

void RegisterReciprocals(Registry& registry) {
  const UnaryFunction reciprocal = MakeUnary<kInexact | kSigned>(
      []<typename T>(T x) { return T{1} / x; },
      {.tuned = TunedUnary::kReciprocal, .check = RequireNoIntegerZero});
  ElementwiseOp(registry, "Reciprocal(x: T) -> (y: T)", reciprocal).Gradient(GradientByGradOp);
  ElementwiseOp(registry, "Inv(x: T) -> (y: T)", reciprocal).Gradient(GradientByGradOp);

  const BinaryFunction gradient = MakeBinary<kInexact>(
      []<typename T>(T y, T dy) { return dy == T{0} ? T{0} : -dy * Conjugate(y * y); },
      {.check = RequireSameShape});
  ElementwiseOp(registry, "ReciprocalGrad(y: T, dy: T) -> (z: T)", gradient)
      .Gradient(ReciprocalGradGradient);
  ElementwiseOp(registry, "InvGrad(y: T, dy: T) -> (z: T)", gradient)
      .Gradient(ReciprocalGradGradient);
}

}  // namespace

void RegisterDivision(Registry& registry) {
  const BinaryFunction quotient =
      MakeBinary<kNumbers>(kQuotient, {.tuned = TunedBinary::kDiv, .check = RequireDivisors});
  ElementwiseOp(registry, "Div(x: T, y: T) -> (z: T)", quotient).Gradient(QuotientGradient);
  ElementwiseOp(registry, "RealDiv(x: T, y: T) -> (z: T)", quotient).Gradient(QuotientGradient);
  ElementwiseOp(registry, "FloorDiv(x: T, y: T) -> (z: T)",
                MakeBinary<kNumbers, kNumbers>(kFloorQuotient, {.check = RequireDivisors}))
      .Gradient(NoGradient);
  ElementwiseOp(registry, "TruncateDiv(x: T, y: T) -> (z: T)",
                MakeBinary<kNumbers, kNumbers>(kTruncatedQuotient, {.check = RequireDivisors}))
      .Gradient(NoGradient);
  BinaryOp<kInexact>(registry, "DivNoNan(x: T, y: T) -> (z: T)", []<typename T>(T x, T y) {
    return y == T{0} ? T{0} : x / y;
  }).Gradient(QuotientGradient);
  BinaryOp<kInexact>(registry, "Xdivy(x: T, y: T) -> (z: T)", []<typename T>(T x, T y) {
    return x == T{0} ? T{0} : x / y;
  }).Gradient(ChainRule([](BinaryTerms t) {
    return Partials{t.dz * Apply("Xdivy", IsNonzero(t.x), t.y), -t.dz * Apply("Xdivy", t.z, t.y)};
  }));

  const BinaryFunction remainder =
      MakeBinary<kFloats | kIndices>(kRemainder, {.cost = Cost::kHeavy, .check = RequireDivisors});
  const GradientFunction truncating =
      ChainRule([](BinaryTerms t) { return RemainderPartials(t, "TruncateDiv"); });
  ElementwiseOp(registry, "Mod(x: T, y: T) -> (z: T)", remainder).Gradient(truncating);
  ElementwiseOp(registry, "TruncateMod(x: T, y: T) -> (z: T)", remainder).Gradient(truncating);
  BinaryOp<kReals>(registry, "FloorMod(x: T, y: T) -> (z: T)", kFloorRemainder,
                   {.check = RequireDivisors})
      .Gradient(ChainRule([](BinaryTerms t) { return RemainderPartials(t, "FloorDiv"); }));

  RegisterReciprocals(registry);
}

}  // namespace thaw::impl
