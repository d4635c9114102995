// From one set of codes to another.
#include <algorithm>
#include <cmath>

#include "kernels/quantized/levels.h"
#include "kernels/quantized/ops.h"

namespace thaw::impl {
namespace {

// Truncates. What no int64 holds, a nonsensical range gives; any result will do for it.
int64_t ToFixedPoint(double value) {
  return std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0;
}

// Sums of products narrow to bytes in fixed point, with 16 bits after the point.
void NarrowToBytes(std::span<const int32_t> codes, RealRange from, RealRange to, uint8_t* bytes) {
  constexpr int kFractionBits = 16;
  constexpr int kOne = 1 << kFractionBits;
  constexpr double kSteps = 255;
  if (to.width() == 0) {
    std::fill_n(bytes, codes.size(), 0);
    return;
  }
  const auto codes_per_unit = static_cast<float>(kSteps / to.width());
  const float middle = (from.min + from.max) / 2;
  const int64_t scale = ToFixedPoint(kSteps * kOne * from.width() / to.width());
  const int64_t offset = ToFixedPoint(middle * codes_per_unit * kOne) -
                         ToFixedPoint(std::round(kOne * (to.min * kSteps) / to.width())) + kOne / 2;
  for (const int64_t code : codes) {
    *bytes++ = std::clamp<int64_t>((((code * scale) >> 32) + offset) >> kFractionBits, 0, 255);
  }
}

// Applies `recode` to each code of input 0, which gives output 0.
template <typename Recode>
void MapCodes(KernelContext& context, const Recode& recode) {
  const CodeLimits limits(context.output_type(0));
  const Tensor old_codes = Convert(context.input(0), DType::kInt32);
  Tensor codes(DType::kInt32, old_codes.shape());
  std::ranges::transform(old_codes.values<int32_t>(), codes.data<int32_t>(),
                         [&](int32_t code) { return limits.Saturate(recode(code)); });
  context.SetOutput(0, Convert(codes, context.output_type(0)));
}

Status Requantize(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const RealRange from, RangeFromInputs(context, 1));
  THAW_ASSIGN_OR_RETURN(const RealRange to, RangeFromInputs(context, 3));
  THAW_REQUIRE(to.min <= 0 && to.max >= to.min, "the requested range [", to.min, ", ", to.max,
               "] must start at zero or below, and not end before it starts");
  if (input.dtype() == DType::kQint32 && context.output_type(0) == DType::kQuint8) {
    NarrowToBytes(input.values<int32_t>(), from, to,
                  context.Allocate(0, input.shape()).data<uint8_t>());
  } else {
    const CodeLimits old_limits(input.dtype());
    const CodeLimits limits(context.output_type(0));
    MapCodes(context, [&](int32_t code) {
      return NearestCode(ValueOfCode(code, from, old_limits), to, limits);
    });
  }
  SetRangeOutputs(context, 1, to);
  return OkStatus();
}

Status RequantizationRange(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const RealRange range, RangeFromInputs(context, 1));
  const CodeLimits limits(context.input(0).dtype());
  const Tensor codes = Convert(context.input(0), DType::kInt32);
  auto least = static_cast<int32_t>(limits.highest);
  auto most = static_cast<int32_t>(limits.lowest);
  for (const int32_t code : codes.values<int32_t>()) {
    least = std::min(least, code);
    most = std::max(most, code);
  }
  SetRangeOutputs(
      context, 0,
      {std::min(0.0F, ValueOfCode(least, range, limits)), ValueOfCode(most, range, limits)});
  return OkStatus();
}

Status QuantizedRelu(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const RealRange range, RangeFromInputs(context, 1));
  const CodeLimits old_limits(context.input(0).dtype());
  const CodeLimits limits(context.output_type(0));
  const bool keeps_type = context.input(0).dtype() == context.output_type(0);
  const int32_t zero = old_limits.Saturate(NearestCode(0, range, old_limits));
  MapCodes(context, [&](int32_t code) -> double {
    code = std::max(code, zero);
    return keeps_type ? code : NearestCode(ValueOfCode(code, range, old_limits), range, limits);
  });
  SetRangeOutputs(context, 1, range);
  return OkStatus();
}

Status InputShapeWithRange(ShapeContext& context) {
  return SetShapeWithRange(context, context.input(0));
}

}  // namespace

void RegisterRequantizeOps(Registry& registry) {
  registry
      .Op("Requantize(input: Tinput, input_min: float, input_max: float,"
          "requested_output_min: float, requested_output_max: float)"
          "-> (output: out_type, output_min: float, output_max: float)")
      .Attrs("Tinput: quantized; out_type: quantized")
      .Shape(InputShapeWithRange)
      .Kernel(Requantize);
  registry
      .Op("RequantizationRange(input: Tinput, input_min: float, input_max: float)"
          "-> (output_min: float, output_max: float)")
      .Attrs("Tinput: quantized")
      .Shape(ScalarShapes)
      .Kernel(RequantizationRange);
  registry
      .Op("QuantizedRelu(features: Tinput, min_features: float, max_features: float)"
          "-> (activations: out_type, min_activations: float, max_activations: float)")
      .Attrs("Tinput: quantized; out_type: quantized = quint8")
      .Shape(InputShapeWithRange)
      .Kernel(QuantizedRelu);
}

}  // namespace thaw::impl
