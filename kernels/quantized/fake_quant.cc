// Rounds real numbers to the values that quantized ones could take.
#include <cmath>

#include "kernels/quantized/levels.h"
#include "kernels/quantized/ops.h"

namespace thaw::impl {
namespace {

// The ops differ in this, which decides on which side of a tie a value falls.
enum class Scaling : uint8_t { kByInverse, kByDivision };

// Evenly spaced values over about a range, shifted so that zero is one of them.
class NudgedGrid {
 public:
  NudgedGrid(RealRange range, const Attrs& attrs) {
    const float lowest = attrs.Bool("narrow_range") ? 1 : 0;
    const auto highest = static_cast<float>((1 << attrs.Int("num_bits")) - 1);
    if (range.min == 0 && range.max == 0) return;  // Zero is the only value.
    step_ = range.width() / (highest - lowest);
    steps_per_unit_ = (highest - lowest) / range.width();
    const float zero = std::round(std::clamp(lowest - range.min / step_, lowest, highest));
    range_ = {(lowest - zero) * step_, (highest - zero) * step_};
    steps_below_zero_ = std::floor(-range_.min * steps_per_unit_ + 0.5F);
  }

  float Nearest(float value, Scaling scaling) const {
    if (step_ == 0) return 0;
    const float above_min = std::max(std::min(value, range_.max), range_.min) - range_.min;
    const float steps =
        scaling == Scaling::kByDivision ? above_min / step_ : above_min * steps_per_unit_;
    return std::floor(steps - steps_below_zero_ + 0.5F) * step_;
  }

 private:
  RealRange range_ = {0, 0};
  float step_ = 0;
  float steps_per_unit_ = 0;
  float steps_below_zero_ = 0;
};

// The ranges repeat along the elements: there is one, or one for each channel.
Status SnapToGrids(KernelContext& context, std::span<const float> min, std::span<const float> max,
                   Scaling scaling) {
  const int64_t bits = context.attrs().Int("num_bits");
  THAW_REQUIRE(bits >= 2 && bits <= 16, "num_bits must be from 2 to 16, not ", bits);
  std::vector<NudgedGrid> grids;
  grids.reserve(min.size());
  for (size_t i = 0; i < min.size(); ++i) {
    grids.emplace_back(RealRange{min[i], max[i]}, context.attrs());
  }
  const Tensor& input = context.input(0);
  const auto* values = input.data<float>();
  auto* snapped = context.AllocateOrReuse(0, input.shape(), {0}).data<float>();
  const int64_t channels = std::ssize(grids);
  if (channels == 0) return OkStatus();
  context.pool().ParallelFor(input.size() / channels, 6 * channels, [&](int64_t row, int64_t end) {
    for (int64_t i = row * channels; i < end * channels; i += channels) {
      for (int64_t c = 0; c < channels; ++c)
        snapped[i + c] = grids[c].Nearest(values[i + c], scaling);
    }
  });
  return OkStatus();
}

Status FakeQuantByAttrs(KernelContext& context) {
  const float min = context.attrs().Float("min");
  const float max = context.attrs().Float("max");
  THAW_REQUIRE(min < max, "min ", min, " must be below max ", max);
  return SnapToGrids(context, {&min, 1}, {&max, 1}, Scaling::kByInverse);
}

Status FakeQuantByInputs(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const RealRange range, RangeFromInputs(context, 1));
  return SnapToGrids(context, {&range.min, 1}, {&range.max, 1}, Scaling::kByDivision);
}

Status FakeQuantByChannel(KernelContext& context) {
  const Shape& shape = context.input(0).shape();
  const Tensor& min = context.input(1);
  const Tensor& max = context.input(2);
  THAW_REQUIRE(shape.rank() > 0 && min.shape() == Shape{shape.back()} && max.shape() == min.shape(),
               "min and max must be vectors as long as the last axis of ", shape,
               ", but have shapes ", min.shape(), " and ", max.shape());
  return SnapToGrids(context, min.values<float>(), max.values<float>(), Scaling::kByInverse);
}

}  // namespace

void RegisterFakeQuantOps(Registry& registry) {
  const auto declare = [&](std::string_view head, KernelFunction kernel) {
    OpBuilder op = registry.Op(Cat(head, " -> (outputs: float)"));
    op.Attrs("num_bits: int = 8; narrow_range: bool = false").Shape(SameAsInput<>).Kernel(kernel);
    return op;
  };
  declare("FakeQuantWithMinMaxArgs(inputs: float)", FakeQuantByAttrs)
      .Attrs("min: float = -6; max: float = 6");
  declare("FakeQuantWithMinMaxVars(inputs: float, min: float, max: float)", FakeQuantByInputs);
  declare("FakeQuantWithMinMaxVarsPerChannel(inputs: float, min: float, max: float)",
          FakeQuantByChannel);
}

}  // namespace thaw::impl
