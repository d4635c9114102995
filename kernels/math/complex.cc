// Making complex numbers, and taking them apart.
#include <complex>

#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

template <typename Function>
void RealValuedOp(Registry& registry, std::string_view signature, Function function, Cost cost) {
  UnaryOp<kComplexes>(registry, signature, function,
                      {.cost = cost, .default_type = DType::kComplex64})
      .Attrs("Tout: wide_floats = float32");
}

}  // namespace

void RegisterComplex(Registry& registry) {
  BinaryOp<kWideFloats>(registry, "Complex(real: T, imag: T) -> (out: Tout)",
                        [](auto real, auto imag) { return std::complex(real, imag); },
                        {.default_type = DType::kFloat})
      .Attrs("Tout: complexes = complex64");
  UnaryOp<kComplexes>(registry, "Conj(input: T) -> (output: T)",
                      [](auto x) { return std::conj(x); }, {.default_type = DType::kComplex64});
  RealValuedOp(
      registry, "Real(input: T) -> (output: Tout)", [](auto x) { return x.real(); }, Cost::kLight);
  RealValuedOp(
      registry, "Imag(input: T) -> (output: Tout)", [](auto x) { return x.imag(); }, Cost::kLight);
  RealValuedOp(
      registry, "ComplexAbs(x: T) -> (y: Tout)", [](auto x) { return std::abs(x); }, Cost::kHeavy);
  RealValuedOp(
      registry, "Angle(input: T) -> (output: Tout)", [](auto x) { return std::arg(x); },
      Cost::kHeavy);
}

}  // namespace thaw::impl
