// The inner loops of a float32 depthwise convolution, with the channels last.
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

// One or two whole output rows of the commonest case: 3x3 taps, undilated, at a stride of 1 or 2.
struct DepthwiseRows {
  int64_t rows;
  int64_t stride;
  int64_t channels;
  int64_t input_width;
  int64_t output_width;
  int64_t pad_before;
  const float* inputs[5];  // The rows under the taps, with rows of zeros for padding.
  const float* filter;
  const float* bias;  // May be null.
  float low;
  float high;
  float* output;
};

void ConvolveRows(const DepthwiseRows& rows);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_DEPTHWISE_H_
