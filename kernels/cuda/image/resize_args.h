#ifndef THAW_KERNELS_CUDA_IMAGE_RESIZE_ARGS_H_
#define THAW_KERNELS_CUDA_IMAGE_RESIZE_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/array/divisor.h"

namespace thaw::impl::gpu {

struct ImageTap {
  int32_t pixel;
  float weight;
};

// Output pixel i on the axis is a weighted sum over the taps from `bounds[i]` to `bounds[i + 1]`.
struct FilteredAxis {
  const int64_t* bounds;
  const ImageTap* taps;
  int64_t input_size;
  Divisor output_size;
};

// These follow the CPU's rounding, which is TensorFlow's.
enum class ImageBlend : uint8_t {
  kSum,
  kSumFloatProducts,  // Even where the result is a double.
  kInterpolate,       // Two taps on each axis, as a + (b - a) * the second weight.
};

struct FilterImagesArgs {
  const void* input;
  DType input_type;
  void* output;
  DType output_type;
  int64_t count;
  FilteredAxis rows;
  FilteredAxis columns;
  Divisor channels;
  float gain;
  ImageBlend blend;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_IMAGE_RESIZE_ARGS_H_
