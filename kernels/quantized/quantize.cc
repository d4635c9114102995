// From real numbers to codes, and back.
#include <cmath>
#include <limits>

#include "kernels/quantized/levels.h"
#include "kernels/quantized/ops.h"

namespace thaw::impl {
namespace {

constexpr int64_t kWholeTensor = -1;

// A tensor seen as [outer, slices, inner], where each slice has a range of its own.
struct RangeSlices {
  // Calls `body(i)` for each element of a slice.
  template <typename Body>
  void ForEach(int64_t slice, const Body& body) const {
    for (int64_t block = 0; block < outer; ++block) {
      const int64_t first = (block * count + slice) * inner;
      for (int64_t i = first; i < first + inner; ++i) body(i);
    }
  }

  int64_t outer = 1;
  int64_t count = 1;
  int64_t inner = 1;
  const float* min = nullptr;
  const float* max = nullptr;
};

StatusOr<RangeSlices> SliceByAxis(const KernelContext& context) {
  const Shape& shape = context.input(0).shape();
  const int64_t axis = context.attrs().Int("axis");
  THAW_REQUIRE(axis >= kWholeTensor && axis < shape.rank(), "axis ", axis,
               " must be -1 or an axis of the input, which has shape ", shape);
  RangeSlices slices{.inner = shape.num_elements(),
                     .min = context.input(1).data<float>(),
                     .max = context.input(2).data<float>()};
  if (axis != kWholeTensor) {
    if (context.attrs().String("mode") == "MIN_FIRST") {
      return Unimplemented("mode MIN_FIRST takes one range for the whole tensor, not an axis");
    }
    slices.count = shape[axis];
    slices.inner = shape.Product(axis + 1, shape.rank());
    slices.outer = slices.inner == 0 ? 0 : shape.Product(0, axis);
  }
  THAW_REQUIRE(context.input(1).size() == slices.count && context.input(2).size() == slices.count,
               "min_range and max_range must hold ", Count(slices.count, "number"),
               " each, but have shapes ", context.input(1).shape(), " and ",
               context.input(2).shape());
  return slices;
}

// What lies between the lowest code and zero.
float SignedShift(CodeLimits limits) { return static_cast<float>(-limits.lowest); }

float LowestScaledCode(CodeLimits limits, const Attrs& attrs) {
  return static_cast<float>(limits.lowest + (attrs.Bool("narrow_range") ? 1 : 0));
}

// Takes in zero, and keeps the range from being so narrow that all codes mean the same.
RealRange WidenRange(RealRange asked, float least_share) {
  const float min = std::min(0.0F, asked.min);
  const float least = std::max({1.0F, std::abs(asked.min), std::abs(asked.max)}) * least_share;
  return {min, std::max({0.0F, asked.max, min + least})};
}

class SliceQuantizer {
 public:
  SliceQuantizer(const KernelContext& context, const RangeSlices& slices, int32_t* codes)
      : attrs_(context.attrs()),
        slices_(slices),
        limits_(context.output_type(0)),
        values_(context.input(0).data<float>()),
        codes_(codes) {}

  // Returns the range that the codes stand for.
  RealRange Quantize(int64_t slice, RealRange range) const {
    const std::string& mode = attrs_.String("mode");
    if (mode == "SCALED") return Scaled(slice, range);
    if (mode == "MIN_FIRST") {
      MinFirst(slice, range);
    } else {
      MinCombined(slice, range);
    }
    return range;
  }

 private:
  template <typename Encode>
  void Write(int64_t slice, const Encode& encode) const {
    slices_.ForEach(slice, [&](int64_t i) { codes_[i] = limits_.Saturate(encode(values_[i])); });
  }

  static float Clamp(float value, RealRange range) {
    return std::max(std::min(value, range.max), range.min);
  }

  void MinFirst(int64_t slice, RealRange range) const {
    const auto scale = static_cast<float>(range.width() == 0 ? 0 : limits_.steps() / range.width());
    const float shift = std::round(range.min * scale) + SignedShift(limits_);
    constexpr float kLargestInt32 = 0x1.fffffep30F;  // That a float can hold.
    Write(slice,
          [&](float value) { return std::min(std::round(value * scale) - shift, kLargestInt32); });
  }

  void MinCombined(int64_t slice, RealRange range) const {
    const auto scale = static_cast<float>(limits_.steps() / range.width());
    const float shift = SignedShift(limits_);
    Write(slice, [&](float value) {
      const float code = (Clamp(value, range) - range.min) * scale;
      return shift == 0 ? code + 0.5F : std::round(code - shift);
    });
  }

  RealRange Scaled(int64_t slice, RealRange range) const {
    const auto scale_to_reach = [](float code, float value) {
      return code * value > 0 ? code / value : std::numeric_limits<float>::max();
    };
    const float lowest = LowestScaledCode(limits_, attrs_);
    const auto highest = static_cast<float>(limits_.highest);
    const float scale =
        std::min(scale_to_reach(lowest, range.min), scale_to_reach(highest, range.max));
    range = {lowest / scale, highest / scale};
    const bool ties_to_even = attrs_.String("round_mode") == "HALF_TO_EVEN";
    Write(slice, [&](float value) {
      const float code = Clamp(value, range) * scale;
      return ties_to_even ? std::nearbyint(code) : std::round(code);
    });
    return range;
  }

  const Attrs& attrs_;
  const RangeSlices& slices_;
  CodeLimits limits_;
  const float* values_;
  int32_t* codes_;
};

Status QuantizeShape(ShapeContext& context) {
  const int64_t axis = context.attrs().Int("axis");
  THAW_RETURN_IF_ERROR(SetShapeWithRange(context, context.input(0)));
  if (axis == kWholeTensor) return OkStatus();
  for (const int output : {1, 2}) context.Set(output, {context.input(0).dim(axis)});
  return OkStatus();
}

Status Quantize(KernelContext& context) {
  const Attrs& attrs = context.attrs();
  THAW_REQUIRE(attrs.String("round_mode") != "HALF_TO_EVEN" || attrs.String("mode") == "SCALED",
               "round_mode HALF_TO_EVEN needs mode SCALED, not ", attrs.String("mode"));
  THAW_ASSIGN_OR_RETURN(const RangeSlices slices, SliceByAxis(context));
  const Shape range_shape = attrs.Int("axis") == kWholeTensor ? Shape() : Shape{slices.count};
  auto* min = context.Allocate(1, range_shape).data<float>();
  auto* max = context.Allocate(2, range_shape).data<float>();
  Tensor codes(DType::kInt32, context.input(0).shape());
  const SliceQuantizer quantizer(context, slices, codes.data<int32_t>());
  for (int64_t slice = 0; slice < slices.count; ++slice) {
    const RealRange asked{slices.min[slice], slices.max[slice]};
    THAW_REQUIRE(!(asked.max < asked.min), "max_range ", asked.max, " is below min_range ",
                 asked.min);
    const RealRange used =
        quantizer.Quantize(slice, WidenRange(asked, attrs.Float("ensure_minimum_range")));
    min[slice] = used.min;
    max[slice] = used.max;
  }
  context.SetOutput(0, Convert(codes, context.output_type(0)));
  return OkStatus();
}

// A code stands for (code + shift) * step + start.
struct CodeDecoder {
  float shift = 0;
  float step = 0;
  float start = 0;
};

CodeDecoder DecoderFor(RealRange range, CodeLimits limits, const Attrs& attrs) {
  const std::string& mode = attrs.String("mode");
  if (mode == "MIN_COMBINED") {
    return {SignedShift(limits), range.width() / static_cast<float>(limits.steps()), range.min};
  }
  if (mode == "MIN_FIRST") {
    const auto step = static_cast<float>(range.width() / limits.steps());
    const float min = range.width() == 0 ? range.min : std::round(range.min / step) * step;
    return {.step = step, .start = min + SignedShift(limits) * step};
  }
  const float step = range.max / static_cast<float>(limits.highest);
  if (limits.lowest == 0) return {.step = step};
  return {.step = std::max(range.min / LowestScaledCode(limits, attrs), step)};
}

Status Dequantize(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const RangeSlices slices, SliceByAxis(context));
  const CodeLimits limits(context.input(0).dtype());
  Tensor result = Convert(context.input(0), DType::kFloat);
  auto* values = result.data<float>();
  for (int64_t slice = 0; slice < slices.count; ++slice) {
    const CodeDecoder decoder =
        DecoderFor({slices.min[slice], slices.max[slice]}, limits, context.attrs());
    slices.ForEach(slice, [&](int64_t i) {
      values[i] = (values[i] + decoder.shift) * decoder.step + decoder.start;
    });
  }
  context.SetOutput(0, Convert(result, context.output_type(0)));
  return OkStatus();
}

}  // namespace

void RegisterQuantizeOps(Registry& registry) {
  constexpr std::string_view kScheme =
      "T: quantized; mode: {'MIN_COMBINED', 'MIN_FIRST', 'SCALED'} = 'MIN_COMBINED';"
      "narrow_range: bool = false; axis: int = -1";
  registry
      .Op("QuantizeV2(input: float, min_range: float, max_range: float)"
          "-> (output: T, output_min: float, output_max: float)")
      .Attrs(kScheme)
      .Attrs(
          "round_mode: {'HALF_AWAY_FROM_ZERO', 'HALF_TO_EVEN'} = 'HALF_AWAY_FROM_ZERO';"
          "ensure_minimum_range: float = 0.01")
      .Shape(QuantizeShape)
      .Kernel(Quantize);
  registry.Op("Dequantize(input: T, min_range: float, max_range: float) -> (output: dtype)")
      .Attrs(kScheme)
      .Attrs("dtype: {bfloat16, float} = float")
      .Shape(SameAsInput<>)
      .Kernel(Dequantize);
}

}  // namespace thaw::impl
