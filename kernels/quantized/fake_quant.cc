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

  // A grid of zero alone lets every gradient through.
  bool IsBelow(float value) const { return step_ != 0 && value < range_.min; }
  bool IsAbove(float value) const { return step_ != 0 && value > range_.max; }

 private:
  RealRange range_ = {0, 0};
  float step_ = 0;
  float steps_per_unit_ = 0;
  float steps_below_zero_ = 0;
};

// Where an op has its range from.
enum class RangeSource : uint8_t { kAttrs, kScalars, kChannels };

// The values are input `first`, and any bounds follow them.
StatusOr<std::vector<RealRange>> ReadRanges(const KernelContext& context, RangeSource source,
                                            int first) {
  if (source == RangeSource::kAttrs) {
    const RealRange range = {context.attrs().Float("min"), context.attrs().Float("max")};
    THAW_REQUIRE(range.min < range.max, "min ", range.min, " must be below max ", range.max);
    return std::vector{range};
  }
  if (source == RangeSource::kScalars) {
    THAW_ASSIGN_OR_RETURN(const RealRange range, RangeFromInputs(context, first + 1));
    return std::vector{range};
  }
  const Shape& shape = context.input(first).shape();
  const Tensor& min = context.input(first + 1);
  const Tensor& max = context.input(first + 2);
  THAW_REQUIRE(shape.rank() > 0 && min.shape() == Shape{shape.back()} && max.shape() == min.shape(),
               "min and max must be vectors as long as the last axis of ", shape,
               ", but have shapes ", min.shape(), " and ", max.shape());
  std::vector<RealRange> ranges(min.size());
  for (int64_t c = 0; c < min.size(); ++c) ranges[c] = {min.data<float>()[c], max.data<float>()[c]};
  return ranges;
}

// The grids repeat along the elements: there is one, or one for each channel.
StatusOr<std::vector<NudgedGrid>> ReadGrids(const KernelContext& context, RangeSource source,
                                            int first) {
  THAW_ASSIGN_OR_RETURN(const auto ranges, ReadRanges(context, source, first));
  const int64_t bits = context.attrs().Int("num_bits");
  THAW_REQUIRE(bits >= 2 && bits <= 16, "num_bits must be from 2 to 16, not ", bits);
  std::vector<NudgedGrid> grids;
  grids.reserve(ranges.size());
  for (const RealRange range : ranges) grids.emplace_back(range, context.attrs());
  return grids;
}

template <RangeSource kSource>
Status SnapToGrids(KernelContext& context) {
  constexpr auto kScaling =
      kSource == RangeSource::kScalars ? Scaling::kByDivision : Scaling::kByInverse;
  THAW_ASSIGN_OR_RETURN(const auto grids, ReadGrids(context, kSource, 0));
  const Tensor& input = context.input(0);
  const auto* values = input.data<float>();
  auto* snapped = context.AllocateOrReuse(0, input.shape(), {0}).data<float>();
  const int64_t channels = std::ssize(grids);
  if (channels == 0) return OkStatus();
  context.pool().ParallelFor(input.size() / channels, 6 * channels, [&](int64_t row, int64_t end) {
    for (int64_t i = row * channels; i < end * channels; i += channels) {
      for (int64_t c = 0; c < channels; ++c)
        snapped[i + c] = grids[c].Nearest(values[i + c], kScaling);
    }
  });
  return OkStatus();
}

// Passes over the rounding. The gradient of a value outside the grid goes to the bound it met.
template <RangeSource kSource>
Status SnapToGridsBackward(KernelContext& context) {
  const Shape& shape = context.input(1).shape();
  THAW_REQUIRE(context.input(0).shape() == shape, "gradients has shape ", context.input(0).shape(),
               ", but inputs has shape ", shape);
  THAW_ASSIGN_OR_RETURN(const auto grids, ReadGrids(context, kSource, 1));
  const int64_t channels = std::ssize(grids);
  const auto* grads = context.input(0).data<float>();
  const auto* values = context.input(1).data<float>();
  const auto passed = context.AllocateOrReuse(0, shape, {0}).values<float>();
  Tensor bounds = Tensor::Zeros(DType::kDouble, {2, channels});
  for (int64_t first = 0; first < std::ssize(passed); first += channels) {
    for (int64_t c = 0, i = first; c < channels; ++c, ++i) {
      const bool is_below = grids[c].IsBelow(values[i]);
      const bool is_outside = is_below || grids[c].IsAbove(values[i]);
      if (is_outside) bounds.data<double>()[is_below ? c : channels + c] += grads[i];
      passed[i] = is_outside ? 0 : grads[i];
    }
  }
  for (int i = 1; i < context.num_outputs(); ++i) {
    context.SetOutput(
        i, Convert(bounds.Row(i - 1), DType::kFloat).Reshaped(context.input(i + 1).shape()));
  }
  return OkStatus();
}

Status FakeQuantBackwardShape(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, context.input(i + 1));
  return OkStatus();
}

Status FakeQuantGradient(GradientContext& context) {
  std::vector<Term> inputs = {context.gradient()};
  for (int i = 0; i < context.num_inputs(); ++i) inputs.push_back(context.input(i));
  const std::vector<Term> grads =
      context.Ops(context.call().op->name + "Gradient", inputs, context.attrs());
  for (int i = 0; i < context.num_inputs(); ++i) context.Set(i, grads[i]);
  return OkStatus();
}

// Declares an op and its backward op.
template <RangeSource kSource>
void RegisterFakeQuant(Registry& registry, std::string_view name) {
  constexpr bool kHasBounds = kSource != RangeSource::kAttrs;
  const std::string inputs = Cat("inputs: float", kHasBounds ? ", min: float, max: float" : "");
  const std::string attrs = Cat("num_bits: int = 8; narrow_range: bool = false",
                                kHasBounds ? "" : "; min: float = -6; max: float = 6");
  registry.Op(Cat(name, "(", inputs, ") -> (outputs: float)"))
      .Attrs(attrs)
      .Shape(SameAsInput<>)
      .Kernel(SnapToGrids<kSource>)
      .Gradient(FakeQuantGradient);
  const std::string_view results =
      kHasBounds ? "backprops_wrt_input: float, backprop_wrt_min: float, backprop_wrt_max: float"
                 : "backprops: float";
  registry.Op(Cat(name, "Gradient(gradients: float, ", inputs, ") -> (", results, ")"))
      .Attrs(attrs)
      .Shape(FakeQuantBackwardShape)
      .Kernel(SnapToGridsBackward<kSource>);
}

}  // namespace

void RegisterFakeQuantOps(Registry& registry) {
  RegisterFakeQuant<RangeSource::kAttrs>(registry, "FakeQuantWithMinMaxArgs");
  RegisterFakeQuant<RangeSource::kScalars>(registry, "FakeQuantWithMinMaxVars");
  RegisterFakeQuant<RangeSource::kChannels>(registry, "FakeQuantWithMinMaxVarsPerChannel");
}

}  // namespace thaw::impl
