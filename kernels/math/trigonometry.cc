// Circular and hyperbolic functions. Tanh stands with the exponentials.
#include <cmath>
#include <complex>

#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

template <typename Function>
void TrigonometricOp(Registry& registry, std::string_view name, Function function) {
  UnaryOp<kInexact>(registry, Cat(name, "(x: T) -> (y: T)"), function, {.cost = Cost::kHeavy});
}

}  // namespace

void RegisterTrigonometry(Registry& registry) {
  TrigonometricOp(registry, "Sin", [](auto x) { return std::sin(x); });
  TrigonometricOp(registry, "Cos", [](auto x) { return std::cos(x); });
  TrigonometricOp(registry, "Tan", [](auto x) { return std::tan(x); });
  TrigonometricOp(registry, "Asin", [](auto x) { return std::asin(x); });
  TrigonometricOp(registry, "Acos", [](auto x) { return std::acos(x); });
  TrigonometricOp(registry, "Atan", [](auto x) { return std::atan(x); });
  TrigonometricOp(registry, "Sinh", [](auto x) { return std::sinh(x); });
  TrigonometricOp(registry, "Cosh", [](auto x) { return std::cosh(x); });
  TrigonometricOp(registry, "Asinh", [](auto x) { return std::asinh(x); });
  TrigonometricOp(registry, "Acosh", [](auto x) { return std::acosh(x); });
  TrigonometricOp(registry, "Atanh", [](auto x) { return std::atanh(x); });
  BinaryOp<kFloats>(registry, "Atan2(y: T, x: T) -> (z: T)",
                    [](auto y, auto x) { return std::atan2(y, x); }, {.cost = Cost::kHeavy});
}

}  // namespace thaw::impl
