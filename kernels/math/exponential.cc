// Exponentials, logarithms and roots, and the squashing functions made of them.
#include <cmath>
#include <complex>

#include "kernels/math/chain_rule.h"
#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"
#include "kernels/math/scalar_math.h"

namespace thaw::impl {
namespace {

constexpr auto kExpm1 = []<typename T>(T x) -> T {
  if constexpr (kIsComplex<T>) {
    // cos(b) - 1 = -2 sin^2(b / 2) keeps the digits that the subtraction would lose.
    const auto half_sine = std::sin(x.imag() / 2);
    const auto growth = std::exp(x.real());
    return {std::expm1(x.real()) - 2 * growth * half_sine * half_sine, growth * std::sin(x.imag())};
  } else {
    return std::expm1(x);
  }
};

constexpr auto kLog1p = []<typename T>(T x) -> T {
  if constexpr (kIsComplex<T>) {
    const auto a = x.real();
    const auto b = x.imag();
    if (!(std::abs(x) < 0.5)) return std::log(T{1} + x);
    return {std::log1p(a * (2 + a) + b * b) / 2, std::atan2(b, 1 + a)};
  } else {
    return std::log1p(x);
  }
};

Status SqrtGradGradient(GradientContext& context) {
  const Term ratio = context.gradient() / context.input(0);
  context.Set(0, -context.Conj(ratio) * context.output());
  context.Set(1, 0.5 * ratio);
  return OkStatus();
}

Status RsqrtGradGradient(GradientContext& context) {
  const Term y = context.input(0);
  const Term dz = context.gradient();
  context.Set(0, -1.5 * context.Conj(dz * y * y) * context.input(1));
  context.Set(1, Apply("RsqrtGrad", context.Conj(y), dz));
  return OkStatus();
}

void RegisterRoots(Registry& registry) {
  UnaryOp<kInexact>(registry, "Sqrt(x: T) -> (y: T)", [](auto x) { return std::sqrt(x); },
                    {.tuned = TunedUnary::kSqrt})
      .Gradient(GradientByGradOp);
  UnaryOp<kInexact>(registry, "Rsqrt(x: T) -> (y: T)",
                    []<typename T>(T x) { return T{1} / std::sqrt(x); },
                    {.tuned = TunedUnary::kRsqrt})
      .Gradient(GradientByGradOp);
  // A gradient of zero stays zero where the slope is infinite.
  BinaryOp<kInexact>(
      registry, "SqrtGrad(y: T, dy: T) -> (z: T)",
      []<typename T>(T y, T dy) { return dy == T{0} ? T{0} : T{0.5} * dy / Conjugate(y); },
      {.check = RequireSameShape})
      .Gradient(SqrtGradGradient);
  BinaryOp<kInexact>(registry, "RsqrtGrad(y: T, dy: T) -> (z: T)",
                     []<typename T>(T y, T dy) {
                       return dy == T{0} ? T{0} : T{-0.5} * dy * Conjugate(y) * Conjugate(y * y);
                     },
                     {.check = RequireSameShape})
      .Gradient(RsqrtGradGradient);
}

// Unlike the other gradients, these two leave it to the graph to conjugate y.
void RegisterSquashing(Registry& registry) {
  UnaryOp<kInexact>(registry, "Sigmoid(x: T) -> (y: T)", [](auto x) { return Logistic(x); },
                    {.tuned = TunedUnary::kSigmoid, .cost = Cost::kHeavy})
      .Gradient(ChainRule([](UnaryTerms t) { return Apply("SigmoidGrad", t.y, t.dy); }));
  BinaryOp<kInexact>(registry, "SigmoidGrad(y: T, dy: T) -> (z: T)",
                     []<typename T>(T y, T dy) { return dy * y * (T{1} - y); },
                     {.tuned = TunedBinary::kSigmoidGrad, .check = RequireSameShape})
      .Gradient(ChainRule([](BinaryTerms t) {
        return Partials{t.dz * t.y * (1 - 2 * t.x), Apply("SigmoidGrad", t.x, t.dz)};
      }));
  UnaryOp<kInexact>(registry, "Tanh(x: T) -> (y: T)", [](auto x) { return std::tanh(x); },
                    {.tuned = TunedUnary::kTanh, .cost = Cost::kHeavy})
      .Gradient(ChainRule([](UnaryTerms t) { return Apply("TanhGrad", t.y, t.dy); }));
  BinaryOp<kInexact>(registry, "TanhGrad(y: T, dy: T) -> (z: T)",
                     []<typename T>(T y, T dy) { return dy * (T{1} - y * y); },
                     {.tuned = TunedBinary::kTanhGrad, .check = RequireSameShape})
      .Gradient(ChainRule([](BinaryTerms t) {
        return Partials{-2 * t.dz * t.y * t.x, Apply("TanhGrad", t.x, t.dz)};
      }));
}

}  // namespace

void RegisterExponentials(Registry& registry) {
  UnaryOp<kInexact>(registry, "Exp(x: T) -> (y: T)", [](auto x) { return std::exp(x); },
                    {.tuned = TunedUnary::kExp, .cost = Cost::kHeavy})
      .Gradient(ChainRule([](UnaryTerms t) { return t.dy * t.y; }));
  UnaryOp<kInexact>(registry, "Expm1(x: T) -> (y: T)", kExpm1, {.cost = Cost::kHeavy})
      .Gradient(ChainRule([](UnaryTerms t) { return t.dy * Apply("Exp", t.x); }));
  UnaryOp<kInexact>(registry, "Log(x: T) -> (y: T)", [](auto x) { return std::log(x); },
                    {.tuned = TunedUnary::kLog, .cost = Cost::kHeavy})
      .Gradient(ChainRule([](UnaryTerms t) { return t.dy / t.x; }));
  UnaryOp<kInexact>(registry, "Log1p(x: T) -> (y: T)", kLog1p, {.cost = Cost::kHeavy})
      .Gradient(ChainRule([](UnaryTerms t) { return t.dy / (1 + t.x); }));
  BinaryOp<kInexact>(registry, "Xlogy(x: T, y: T) -> (z: T)",
                     []<typename T>(T x, T y) { return x == T{0} ? T{0} : x * std::log(y); },
                     {.cost = Cost::kHeavy})
      .Gradient(ChainRule([](BinaryTerms t) {
        return Partials{t.dz * Apply("Xlogy", IsNonzero(t.x), t.y),
                        t.dz * Apply("Xdivy", t.x, t.y)};
      }));
  BinaryOp<kInexact>(registry, "Xlog1py(x: T, y: T) -> (z: T)",
                     []<typename T>(T x, T y) { return x == T{0} ? T{0} : x * kLog1p(y); },
                     {.cost = Cost::kHeavy})
      .Gradient(ChainRule([](BinaryTerms t) {
        return Partials{t.dz * Apply("Xlog1py", IsNonzero(t.x), t.y),
                        t.dz * Apply("Xdivy", t.x, 1 + t.y)};
      }));
  RegisterRoots(registry);
  RegisterSquashing(registry);
}

}  // namespace thaw::impl
