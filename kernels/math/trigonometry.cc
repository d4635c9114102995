// Circular and hyperbolic functions. Tanh stands with the exponentials.
#include <cmath>
#include <complex>

#include "kernels/math/chain_rule.h"
#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

template <typename Function, typename Formula>
void TrigonometricOp(Registry& registry, std::string_view name, Function function,
                     Formula gradient) {
  UnaryOp<kInexact>(registry, Cat(name, "(x: T) -> (y: T)"), function, {.cost = Cost::kHeavy})
      .Gradient(ChainRule(gradient));
}

}  // namespace

void RegisterTrigonometry(Registry& registry) {
  TrigonometricOp(
      registry, "Sin", [](auto x) { return std::sin(x); },
      [](UnaryTerms t) { return t.dy * Apply("Cos", t.x); });
  TrigonometricOp(
      registry, "Cos", [](auto x) { return std::cos(x); },
      [](UnaryTerms t) { return -t.dy * Apply("Sin", t.x); });
  TrigonometricOp(
      registry, "Tan", [](auto x) { return std::tan(x); },
      [](UnaryTerms t) { return t.dy / Apply("Square", Apply("Cos", t.x)); });
  TrigonometricOp(
      registry, "Asin", [](auto x) { return std::asin(x); },
      [](UnaryTerms t) { return t.dy / Apply("Sqrt", 1 - t.x * t.x); });
  TrigonometricOp(
      registry, "Acos", [](auto x) { return std::acos(x); },
      [](UnaryTerms t) { return -t.dy / Apply("Sqrt", 1 - t.x * t.x); });
  TrigonometricOp(
      registry, "Atan", [](auto x) { return std::atan(x); },
      [](UnaryTerms t) { return t.dy / (1 + t.x * t.x); });
  TrigonometricOp(
      registry, "Sinh", [](auto x) { return std::sinh(x); },
      [](UnaryTerms t) { return t.dy * Apply("Cosh", t.x); });
  TrigonometricOp(
      registry, "Cosh", [](auto x) { return std::cosh(x); },
      [](UnaryTerms t) { return t.dy * Apply("Sinh", t.x); });
  TrigonometricOp(
      registry, "Asinh", [](auto x) { return std::asinh(x); },
      [](UnaryTerms t) { return t.dy / Apply("Cosh", t.y); });
  TrigonometricOp(
      registry, "Acosh", [](auto x) { return std::acosh(x); },
      [](UnaryTerms t) { return t.dy / Apply("Sinh", t.y); });
  TrigonometricOp(
      registry, "Atanh", [](auto x) { return std::atanh(x); },
      [](UnaryTerms t) { return t.dy / (1 - t.x * t.x); });
  BinaryOp<kFloats>(registry, "Atan2(y: T, x: T) -> (z: T)",
                    [](auto y, auto x) { return std::atan2(y, x); }, {.cost = Cost::kHeavy})
      .Gradient(ChainRule([](BinaryTerms t) {
        const Term scale = t.dz / (t.x * t.x + t.y * t.y);
        return Partials{scale * t.y, -scale * t.x};
      }));
}

}  // namespace thaw::impl
