#include "kernels/quantized/levels.h"

#include <cmath>

namespace thaw::impl {
namespace {

// The range, stretched by one step so that each code has an equal share of it.
double CoveredWidth(RealRange range, CodeLimits limits) {
  return range.width() * ((limits.steps() + 1) / limits.steps());
}

}  // namespace

CodeLimits::CodeLimits(DType dtype) {
  const int64_t count = int64_t{1} << (8 * SizeOf(dtype));
  lowest = kSigned.contains(StorageType(dtype)) ? -count / 2 : 0;
  highest = lowest + count - 1;
}

Status CheckRangeInputs(const KernelContext& context, int first) {
  for (const int index : {first, first + 1}) {
    THAW_REQUIRE(context.input(index).size() == 1, "'", context.call().input_arg(index).name,
                 "' must be one number, but has shape ", context.input(index).shape());
  }
  return OkStatus();
}

StatusOr<RealRange> RangeFromInputs(const KernelContext& context, int first) {
  THAW_RETURN_IF_ERROR(CheckRangeInputs(context, first));
  return RealRange{context.input(first).scalar<float>(), context.input(first + 1).scalar<float>()};
}

void SetRangeOutputs(KernelContext& context, int first, RealRange range) {
  context.SetOutput(first, Tensor::Scalar(range.min));
  context.SetOutput(first + 1, Tensor::Scalar(range.max));
}

double NearestCode(float value, RealRange range, CodeLimits limits) {
  const auto lowest = static_cast<double>(limits.lowest);
  if (range.min == range.max) return lowest;
  const double codes_per_unit = (limits.steps() + 1) / CoveredWidth(range, limits);
  return std::round(value * codes_per_unit) - std::round(range.min * codes_per_unit) + lowest;
}

float ValueOfCode(int64_t code, RealRange range, CodeLimits limits) {
  if (range.min == range.max) return range.min;
  const double step = CoveredWidth(range, limits) / (limits.steps() + 1);
  const auto float_step = static_cast<float>(step);
  const float start = std::round(range.min / float_step) * float_step;
  return static_cast<float>(start + static_cast<double>(code - limits.lowest) * step);
}

Status SetShapeWithRange(ShapeContext& context, PartialShape shape) {
  THAW_RETURN_IF_ERROR(ScalarShapes(context));
  context.Set(0, std::move(shape));
  return OkStatus();
}

}  // namespace thaw::impl
