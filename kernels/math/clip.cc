// The larger or smaller of two elements.
#include "kernels/math/chain_rule.h"
#include "kernels/math/checks.h"
#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"
#include "kernels/math/scalar_math.h"

namespace thaw::impl {
namespace {

constexpr auto kLargerOf = [](auto x, auto y) { return Larger(x, y); };
constexpr auto kSmallerOf = [](auto x, auto y) { return Smaller(x, y); };

class ClipKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    const DType dtype = context.attrs().Type("T");
    at_most_ = MakeBinary<kNumbers>(kSmallerOf, {.tuned = TunedBinary::kMinimum}).For(dtype);
    at_least_ = MakeBinary<kNumbers>(kLargerOf, {.tuned = TunedBinary::kMaximum}).For(dtype);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    const Tensor& lowest = context.input(1);
    const Tensor& highest = context.input(2);
    THAW_RETURN_IF_ERROR(CheckClipBounds(x, lowest, highest));
    // The lower bound is read after the output is first written.
    Tensor& y = lowest.data<void>() == x.data<void>() ? context.Allocate(0, x.shape())
                                                      : context.AllocateOrReuse(0, x.shape(), {0});
    ApplyLoop(at_most_, x, highest, y, context.pool());
    ApplyLoop(at_least_, y, lowest, y, context.pool());
    return OkStatus();
  }

 private:
  TypedLoop<BinaryLoop> at_most_;
  TypedLoop<BinaryLoop> at_least_;
};

Partials SplitBetween(Term chose_x, Term dz) {
  return {OnlyWhere(chose_x, dz), ExceptWhere(chose_x, dz)};
}

Status ClipGradient(GradientContext& context) {
  const Term dy = context.gradient();
  const Term below = Apply("Less", context.input(0), context.input(1));
  const Term above = Apply("Greater", context.input(0), context.input(2));
  context.Set(0, ExceptWhere(Apply("LogicalOr", below, above), dy));
  context.Set(1, context.SumLike(OnlyWhere(below, dy), context.input(1)));
  context.Set(2, context.SumLike(OnlyWhere(above, dy), context.input(2)));
  return OkStatus();
}

}  // namespace

// In a tie, the whole gradient goes to the first input.
void RegisterClipping(Registry& registry) {
  BinaryOp<kReals>(registry, "Maximum(x: T, y: T) -> (z: T)", kLargerOf,
                   {.tuned = TunedBinary::kMaximum})
      .Gradient(ChainRule(
          [](BinaryTerms t) { return SplitBetween(Apply("GreaterEqual", t.x, t.y), t.dz); }));
  BinaryOp<kReals>(registry, "Minimum(x: T, y: T) -> (z: T)", kSmallerOf,
                   {.tuned = TunedBinary::kMinimum})
      .Gradient(ChainRule(
          [](BinaryTerms t) { return SplitBetween(Apply("LessEqual", t.x, t.y), t.dz); }));
  registry.Op("ClipByValue(t: T, clip_value_min: T, clip_value_max: T) -> (output: T)")
      .Attrs("T: {numbers, quantized}")
      .Shape(SameAsInput)
      .Kernel<ClipKernel>()
      .ComputeAs("T", WidenNarrow)
      .Gradient(ClipGradient);
}

}  // namespace thaw::impl
