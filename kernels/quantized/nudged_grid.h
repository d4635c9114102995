// The arithmetic of the fake quantization ops. Device code shares it.
#ifndef THAW_KERNELS_QUANTIZED_NUDGED_GRID_H_
#define THAW_KERNELS_QUANTIZED_NUDGED_GRID_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace thaw::impl {

// The ops differ in this, which decides on which side of a tie a value falls.
enum class Scaling : uint8_t { kByInverse, kByDivision };

struct GridCodes {
  float lowest;
  float highest;
};

// Evenly spaced values over about a range, shifted so that zero is one of them.
class NudgedGrid {
 public:
  constexpr NudgedGrid(float min, float max, GridCodes codes) {
    const float lowest = codes.lowest;
    const float highest = codes.highest;
    if (min == 0 && max == 0) return;  // Zero is the only value.
    step_ = (max - min) / (highest - lowest);
    steps_per_unit_ = (highest - lowest) / (max - min);
    const float zero = std::round(std::clamp(lowest - min / step_, lowest, highest));
    min_ = (lowest - zero) * step_;
    max_ = (highest - zero) * step_;
    steps_below_zero_ = std::floor(-min_ * steps_per_unit_ + 0.5F);
  }

  constexpr float Nearest(float value, Scaling scaling) const {
    if (step_ == 0) return 0;
    const float above_min = std::max(std::min(value, max_), min_) - min_;
    const float steps =
        scaling == Scaling::kByDivision ? above_min / step_ : above_min * steps_per_unit_;
    return std::floor(steps - steps_below_zero_ + 0.5F) * step_;
  }

  // A grid of zero alone lets every gradient through.
  constexpr bool IsBelow(float value) const { return step_ != 0 && value < min_; }
  constexpr bool IsAbove(float value) const { return step_ != 0 && value > max_; }

 private:
  float min_ = 0;
  float max_ = 0;
  float step_ = 0;
  float steps_per_unit_ = 0;
  float steps_below_zero_ = 0;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_QUANTIZED_NUDGED_GRID_H_
