// Where the pixels of a resized or cropped image come from, and how they are blended. Positions are
// computed in float, step for step as TensorFlow does, because they are then rounded.
#ifndef THAW_KERNELS_IMAGE_SAMPLING_H_
#define THAW_KERNELS_IMAGE_SAMPLING_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/gradient.h"
#include "core/tensor.h"

namespace thaw::impl {

// The sizes of a batch of images, in NHWC.
struct ImageSizes {
  // Checks for 4 axes and at least one pixel. `what` names the tensor in an error.
  static StatusOr<ImageSizes> Of(const Shape& shape, std::string_view what);

  // The same images at the [height, width] that `size` holds.
  StatusOr<ImageSizes> ResizedTo(const Tensor& size, std::string_view what) const;
  Shape shape() const { return {batch, height, width, channels}; }
  int64_t row_size() const { return width * channels; }
  int64_t image_size() const { return height * row_size(); }

  int64_t batch = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
};

// [batch, height, width, channels], for the last three of which `size` and `images` say something.
PartialShape ResizedShape(int64_t batch, const PartialShape& size, const PartialShape& images);

// The vector [height, width].
Term HeightAndWidthOf(Term images);

// A position on an axis, between two pixels.
struct LinearSample {
  static LinearSample At(float position, int64_t size);

  int64_t lower = 0;
  int64_t upper = 0;
  float fraction = 0;
};

inline float Lerp(float a, float b, float fraction) { return a + (b - a) * fraction; }

// For each output pixel on an axis, the input pixels that it is a weighted sum of.
class AxisFilter {
 public:
  struct Tap {
    int64_t index;
    float weight;
  };

  // Starts the next output pixel.
  void AddPixel() { bounds_.push_back(bounds_.back()); }
  void AddTap(int64_t index, float weight);
  void AddTaps(const LinearSample& sample);

  int64_t size() const { return std::ssize(bounds_) - 1; }
  int64_t tap_count() const { return std::ssize(taps_); }
  std::span<const Tap> operator[](int64_t pixel) const {
    return {taps_.data() + bounds_[pixel], taps_.data() + bounds_[pixel + 1]};
  }

 private:
  std::vector<Tap> taps_;
  std::vector<int64_t> bounds_ = {0};
};

// Adds each pixel of the image `grads` to the pixels of image `target` of `sums` that it was made
// from. Both are float or double, and `sums` is at least as wide.
void SpreadGradient(const Tensor& grads, const AxisFilter& rows, const AxisFilter& columns,
                    Tensor& sums, int64_t target);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_IMAGE_SAMPLING_H_
