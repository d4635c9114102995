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
  bool interpolates;  // Each pixel has two taps, blended as a + (b - a) * the second weight.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_IMAGE_RESIZE_ARGS_H_
