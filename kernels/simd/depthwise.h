// The inner loop of a float32 depthwise convolution, with the channels last.
#ifndef THAW_KERNELS_SIMD_DEPTHWISE_H_
#define THAW_KERNELS_SIMD_DEPTHWISE_H_

#include <cstdint>

namespace thaw::impl {

// Adjacent output pixels, whose windows all have the same taps inside the image.
// Strides are in elements.
struct DepthwiseStrip {
  int64_t pixels;
  int64_t channels;
  int64_t tap_rows;
  int64_t tap_columns;

  const float* input;  // At the first tap of the first pixel.
  int64_t pixel_stride;
  int64_t tap_row_stride;
  int64_t tap_column_stride;

  const float* filter;  // At the first tap.
  int64_t filter_row_stride;

  const float* bias;  // May be null.
  float low;          // Results are clamped.
  float high;
  float* output;
};

void ConvolveStrip(const DepthwiseStrip& strip);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_DEPTHWISE_H_
