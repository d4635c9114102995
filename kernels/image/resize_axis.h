#ifndef THAW_KERNELS_IMAGE_RESIZE_AXIS_H_
#define THAW_KERNELS_IMAGE_RESIZE_AXIS_H_

#include <cstdint>
#include <vector>

#include "kernels/image/sampling.h"

namespace thaw::impl {

// How the pixels of a resized image line up with those of the original.
enum class PixelGrid : uint8_t {
  kTopLeft,     // The first pixels coincide.
  kCorners,     // So do the last: `align_corners`.
  kHalfPixels,  // The outer edges coincide: `half_pixel_centers`.
};

// One axis of a resize, by each method.
class ResizeAxis {
 public:
  ResizeAxis(int64_t input_size, int64_t output_size, PixelGrid grid);

  // Input pixels for each output pixel.
  float scale() const { return scale_; }

  std::vector<int64_t> Nearest() const;
  std::vector<LinearSample> LinearSamples() const;
  AxisFilter Linear() const;
  AxisFilter Cubic() const;
  AxisFilter Area() const;  // The weights of a pixel add up to scale().

 private:
  float Position(int64_t pixel) const;
  int64_t Clamp(int64_t index) const;

  int64_t input_size_;
  int64_t output_size_;
  PixelGrid grid_;
  float scale_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_IMAGE_RESIZE_AXIS_H_
