// How the integer codes of a quantized tensor stand for real numbers.
//
// A code that is off by one changes every later layer, so in this folder the order and the
// precision of each step are part of an op's definition. Keep them when tidying a formula.
#ifndef THAW_KERNELS_QUANTIZED_LEVELS_H_
#define THAW_KERNELS_QUANTIZED_LEVELS_H_

#include <cstdint>

#include "core/op.h"

namespace thaw::impl {

// The codes that a quantized dtype has.
struct CodeLimits {
  explicit CodeLimits(DType dtype);

  double steps() const { return static_cast<double>(highest - lowest); }
  // Truncates, and keeps to the limits. NaN becomes the lowest code.
  int32_t Saturate(double code) const {
    if (!(code > static_cast<double>(lowest))) return static_cast<int32_t>(lowest);
    return static_cast<int32_t>(std::min(code, static_cast<double>(highest)));
  }

  int64_t lowest;
  int64_t highest;
};

// The real numbers that the lowest and the highest code stand for.
struct RealRange {
  float width() const { return max - min; }

  float min;
  float max;
};

// Inputs `first` and `first + 1` must hold one number each.
Status CheckRangeInputs(const KernelContext& context, int first);
StatusOr<RealRange> RangeFromInputs(const KernelContext& context, int first);
// Sets outputs `first` and `first + 1`.
void SetRangeOutputs(KernelContext& context, int first, RealRange range);

// The code nearest to `value`, which may lie beyond the limits.
double NearestCode(float value, RealRange range, CodeLimits limits);
float ValueOfCode(int64_t code, RealRange range, CodeLimits limits);

// Output 0 has this shape, and the two that follow it are scalars.
Status SetShapeWithRange(ShapeContext& context, PartialShape shape);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_QUANTIZED_LEVELS_H_
