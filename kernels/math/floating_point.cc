// Rounding, and tests for NaN and infinity.
#include <cmath>

#include "kernels/math/chain_rule.h"
#include "kernels/math/checks.h"
#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"
#include "kernels/math/scalar_math.h"

namespace thaw::impl {
namespace {

// Ties go to the even neighbour.
constexpr auto kNearest = [](auto x) {
  return RoundedBy(x, [](auto part) { return std::rint(part); });
};

Status CheckNumerics(KernelContext& context) {
  return RequireFinite(context.SetOutput(0, context.TakeInput(0)),
                       context.attrs().String("message"));
}

Status CheckNumericsGradient(GradientContext& context) {
  const Attr message = Attr::String(Cat(context.attrs().String("message"), " (in the gradient)"));
  context.Set(0, context.Op(context.call().op->name, {context.gradient()}, {{"message", message}}));
  return OkStatus();
}

}  // namespace

void RegisterFloatingPoint(Registry& registry) {
  UnaryOp<kFloats>(registry, "Floor(x: T) -> (y: T)", [](auto x) { return std::floor(x); },
                   {.tuned = TunedUnary::kFloor})
      .Gradient(NoGradient);
  UnaryOp<kFloats>(registry, "Ceil(x: T) -> (y: T)", [](auto x) { return std::ceil(x); },
                   {.tuned = TunedUnary::kCeil})
      .Gradient(NoGradient);
  UnaryOp<kFloats>(registry, "Rint(x: T) -> (y: T)", kNearest, {.tuned = TunedUnary::kRound})
      .Gradient(NoGradient);
  UnaryOp<kInexact | kSigned>(registry, "Round(x: T) -> (y: T)", kNearest,
                              {.tuned = TunedUnary::kRound})
      .Gradient(NoGradient);
  BinaryOp<kWideFloats>(registry, "NextAfter(x1: T, x2: T) -> (output: T)",
                        [](auto x, auto towards) { return std::nextafter(x, towards); },
                        {.default_type = DType::kFloat})
      .Gradient(ChainRule([](BinaryTerms t) {
        return Partials{t.dz, Apply("ZerosLike", t.dz)};
      }));

  UnaryOp<kFloats>(registry, "IsNan(x: T) -> (y: bool)", [](auto x) { return std::isnan(x); });
  UnaryOp<kFloats>(registry, "IsInf(x: T) -> (y: bool)", [](auto x) { return std::isinf(x); });
  UnaryOp<kFloats>(registry, "IsFinite(x: T) -> (y: bool)",
                   [](auto x) { return std::isfinite(x); });
  for (const char* name : {"CheckNumerics", "CheckNumericsV2"}) {
    registry.Op(Cat(name, "(tensor: T) -> (output: T)"))
        .Attrs("T: floats; message: string")
        .Traits(kSideEffect)
        .Shape(SameAsInput)
        .Gradient(CheckNumericsGradient)
        .Kernel(CheckNumerics)
        .ComputeAs("T", WidenHalves);
  }
}

}  // namespace thaw::impl
