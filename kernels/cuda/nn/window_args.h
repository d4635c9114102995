#ifndef THAW_KERNELS_CUDA_NN_WINDOW_ARGS_H_
#define THAW_KERNELS_CUDA_NN_WINDOW_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/array/divisor.h"
#include "kernels/product/window_axis.h"

namespace thaw::impl::gpu {

struct PixelPlace {
  int64_t image;
  int64_t z;
  int64_t y;
  int64_t x;
};

// Pixels are numbered through the whole batch.
struct PixelGrid {
  constexpr PixelGrid(int64_t planes, int64_t rows, int64_t columns)
      : depth(planes), height(rows), width(columns) {}

  constexpr PixelPlace PlaceOf(int64_t pixel) const {
    const int64_t x = width.Peel(pixel);
    const int64_t y = height.Peel(pixel);
    const int64_t z = depth.Peel(pixel);
    return {pixel, z, y, x};
  }

  Divisor depth;
  Divisor height;
  Divisor width;
};

// A window over images that have the channels last.
struct WindowImages {
  constexpr int64_t Pixels(int64_t WindowAxis::*size) const {
    return batch * (depth.*size) * (height.*size) * (width.*size);
  }

  WindowAxis depth;
  WindowAxis height;
  WindowAxis width;
  int64_t batch;
  int64_t channels;  // Of the input.
  // These follow from the rest.
  Divisor by_channels{channels};
  PixelGrid inputs{depth.input, height.input, width.input};
  PixelGrid outputs{depth.output, height.output, width.output};
};

// The tensor that a call computes from the other two. Backwards, it and the output are gradients.
enum class ConvolutionPart : uint8_t { kInput, kFilter, kOutput };

// The filter is [taps, reads, output channels].
struct DirectConvolutionArgs {
  DType dtype;
  WindowImages images;
  int64_t reads;
  int64_t output_channels;
  ConvolutionPart part;
  const void* input;
  const void* filter;
  const void* output;
  void* result;
  // For a filter: room for so many copies of it, in the compute type.
  int64_t slabs = 0;
  void* partial_sums = nullptr;
};

// Gives each window its maximum or its average.
struct PoolArgs {
  DType dtype;
  WindowImages images;
  bool averages;
  const void* input;
  void* output;
  // The output has cuDNN's maxima. Only those that may stand for -infinity are found again.
  bool mends = false;
};

// Finds the first maximum of each window.
struct WindowMaximaArgs {
  DType dtype;
  WindowImages images;
  const void* input;
  // Unless null, each gets something for each window: the maximum's index in the input modulo
  // `index_span`, and the element of `source` at that index.
  DType index_type = DType::kInt64;
  void* indices = nullptr;
  int64_t index_span = 0;
  const void* source = nullptr;
  void* picked = nullptr;
};

// Gives each input element the sum of its shares of the gradients of the windows that cover it.
struct PoolGradientArgs {
  enum class Share : uint8_t { kAverage, kAtIndex, kNearMaximum };

  DType dtype;
  WindowImages images;
  Share share;
  const void* gradient;
  void* result;
  DType maxima_type = DType::kInvalid;
  const void* maxima = nullptr;  // Indices for kAtIndex, and values for kNearMaximum.
  const void* input = nullptr;   // For kNearMaximum, of `maxima_type`.
  float nearness = 0;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_NN_WINDOW_ARGS_H_
