// Exponentials, logarithms and roots, and the squashing functions made of them.
#include <cmath>
#include <complex>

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

void RegisterRoots(Registry& registry) {
  UnaryOp<kInexact>(registry, "Sqrt(x: T) -> (y: T)", [](auto x) { return std::sqrt(x); },
                    {.tuned = TunedUnary::kSqrt});
  UnaryOp<kInexact>(registry, "Rsqrt(x: T) -> (y: T)",
                    []<typename T>(T x) { return T{1} / std::sqrt(x); },
                    {.tuned = TunedUnary::kRsqrt});
  // A gradient of zero stays zero where the slope is infinite.
  BinaryOp<kInexact>(
      registry, "SqrtGrad(y: T, dy: T) -> (z: T)",
      []<typename T>(T y, T dy) { return dy == T{0} ? T{0} : T{0.5} * dy / Conjugate(y); },
      {.check = RequireSameShape});
  BinaryOp<kInexact>(registry, "RsqrtGrad(y: T, dy: T) -> (z: T)",
                     []<typename T>(T y, T dy) {
                       return dy == T{0} ? T{0} : T{-0.5} * dy * Conjugate(y) * Conjugate(y * y);
                     },
                     {.check = RequireSameShape});
}

// Unlike the other gradients, these two leave it to the graph to conjugate y.
void RegisterSquashing(Registry& registry) {
  UnaryOp<kInexact>(registry, "Sigmoid(x: T) -> (y: T)", [](auto x) { return Logistic(x); },
                    {.tuned = TunedUnary::kSigmoid, .cost = Cost::kHeavy});
  BinaryOp<kInexact>(registry, "SigmoidGrad(y: T, dy: T) -> (z: T)",
                     []<typename T>(T y, T dy) { return dy * y * (T{1} - y); },
                     {.tuned = TunedBinary::kSigmoidGrad, .check = RequireSameShape});
  UnaryOp<kInexact>(registry, "Tanh(x: T) -> (y: T)", [](auto x) { return std::tanh(x); },
                    {.tuned = TunedUnary::kTanh, .cost = Cost::kHeavy});
  BinaryOp<kInexact>(registry, "TanhGrad(y: T, dy: T) -> (z: T)",
                     []<typename T>(T y, T dy) { return dy * (T{1} - y * y); },
                     {.tuned = TunedBinary::kTanhGrad, .check = RequireSameShape});
}

}  // namespace

void RegisterExponentials(Registry& registry) {
  UnaryOp<kInexact>(registry, "Exp(x: T) -> (y: T)", [](auto x) { return std::exp(x); },
                    {.tuned = TunedUnary::kExp, .cost = Cost::kHeavy});
  UnaryOp<kInexact>(registry, "Expm1(x: T) -> (y: T)", kExpm1, {.cost = Cost::kHeavy});
  UnaryOp<kInexact>(registry, "Log(x: T) -> (y: T)", [](auto x) { return std::log(x); },
                    {.tuned = TunedUnary::kLog, .cost = Cost::kHeavy});
  UnaryOp<kInexact>(registry, "Log1p(x: T) -> (y: T)", kLog1p, {.cost = Cost::kHeavy});
  BinaryOp<kInexact>(registry, "Xlogy(x: T, y: T) -> (z: T)",
                     []<typename T>(T x, T y) { return x == T{0} ? T{0} : x * std::log(y); },
                     {.cost = Cost::kHeavy});
  BinaryOp<kInexact>(registry, "Xlog1py(x: T, y: T) -> (z: T)",
                     []<typename T>(T x, T y) { return x == T{0} ? T{0} : x * kLog1p(y); },
                     {.cost = Cost::kHeavy});
  RegisterRoots(registry);
  RegisterSquashing(registry);
}

}  // namespace thaw::impl
