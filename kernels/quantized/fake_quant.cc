// Rounds real numbers to the values that quantized ones could take.
#include "kernels/quantized/fake_quant.h"

#include <vector>

#include "kernels/quantized/levels.h"
#include "kernels/quantized/ops.h"

namespace thaw::impl {
namespace {

// The grids repeat along the elements: there is one, or one for each channel.
StatusOr<std::vector<NudgedGrid>> ReadGrids(const KernelContext& context, RangeSource source,
                                            int first) {
  THAW_ASSIGN_OR_RETURN(const GridCodes codes, CheckFakeQuant(context, source, first));
  std::vector<NudgedGrid> grids;
  if (source == RangeSource::kAttrs) {
    grids.emplace_back(context.attrs().Float("min"), context.attrs().Float("max"), codes);
    return grids;
  }
  const auto mins = context.input(first + 1).values<float>();
  const auto maxes = context.input(first + 2).values<float>();
  grids.reserve(mins.size());
  for (size_t c = 0; c < mins.size(); ++c) grids.emplace_back(mins[c], maxes[c], codes);
  return grids;
}

template <RangeSource kSource>
Status SnapToGrids(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const auto grids, ReadGrids(context, kSource, 0));
  const Tensor& input = context.input(0);
  const auto* values = input.data<float>();
  auto* snapped = context.AllocateOrReuse(0, input.shape(), {0}).data<float>();
  const int64_t channels = std::ssize(grids);
  if (channels == 0) return OkStatus();
  context.pool().ParallelFor(input.size() / channels, 6 * channels, [&](int64_t row, int64_t end) {
    for (int64_t i = row * channels; i < end * channels; i += channels) {
      for (int64_t c = 0; c < channels; ++c)
        snapped[i + c] = grids[c].Nearest(values[i + c], ScalingFor(kSource));
    }
  });
  return OkStatus();
}

// Passes over the rounding. The gradient of a value outside the grid goes to the bound it met.
template <RangeSource kSource>
Status SnapToGridsBackward(KernelContext& context) {
  const Shape& shape = context.input(1).shape();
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

StatusOr<GridCodes> CheckFakeQuant(const KernelContext& context, RangeSource source, int first) {
  const Attrs& attrs = context.attrs();
  const Shape& shape = context.input(first).shape();
  THAW_REQUIRE(context.input(0).shape() == shape, "gradients has shape ", context.input(0).shape(),
               ", but inputs has shape ", shape);
  if (source == RangeSource::kAttrs) {
    const RealRange range = {attrs.Float("min"), attrs.Float("max")};
    THAW_REQUIRE(range.min < range.max, "min ", range.min, " must be below max ", range.max);
  } else if (source == RangeSource::kScalars) {
    THAW_RETURN_IF_ERROR(CheckRangeInputs(context, first + 1));
  } else {
    const Shape& min = context.input(first + 1).shape();
    const Shape& max = context.input(first + 2).shape();
    THAW_REQUIRE(shape.rank() > 0 && min == Shape{shape.back()} && max == min,
                 "min and max must be vectors as long as the last axis of ", shape,
                 ", but have shapes ", min, " and ", max);
  }
  const int64_t bits = attrs.Int("num_bits");
  THAW_REQUIRE(bits >= 2 && bits <= 16, "num_bits must be from 2 to 16, not ", bits);
  return GridCodes{attrs.Bool("narrow_range") ? 1.0F : 0.0F, static_cast<float>((1 << bits) - 1)};
}

void RegisterFakeQuantOps(Registry& registry) {
  RegisterFakeQuant<RangeSource::kAttrs>(registry, "FakeQuantWithMinMaxArgs");
  RegisterFakeQuant<RangeSource::kScalars>(registry, "FakeQuantWithMinMaxVars");
  RegisterFakeQuant<RangeSource::kChannels>(registry, "FakeQuantWithMinMaxVarsPerChannel");
}

}  // namespace thaw::impl
