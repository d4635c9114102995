// Pooling, and the convolutions that are not cuDNN's. A thread gathers one element of the result,
// so neighbours read neighbouring channels, and no sum depends on the order of threads.
#include <cmath>
#include <limits>

#include "kernels/cuda/nn/family.h"
#include "kernels/cuda/nn/window_walk.h"

namespace thaw::impl::gpu {
namespace {

struct DirectConvolution : DirectConvolutionArgs {
  explicit DirectConvolution(const DirectConvolutionArgs& args)
      : DirectConvolutionArgs(args),
        writes(output_channels / (images.channels / reads)),
        filter_size(images.depth.size * images.height.size * images.width.size * reads *
                    output_channels) {}

  THAW_DEVICE int64_t FirstRead(int64_t output_channel) const {
    return (writes == 1 ? output_channel : output_channel / writes) * reads;
  }

  int64_t writes;  // The output channels of a group.
  int64_t filter_size;
  Divisor by_output_channels{output_channels};
  PixelGrid taps{images.depth.size, images.height.size, images.width.size};
};

template <typename T>
struct ConvolveToOutput : DirectConvolution {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t place = i;
    const int64_t channel = by_output_channels.Peel(place);
    const int64_t first = FirstRead(channel);
    T sum = 0;
    ForEachTap(images, place, [&](int64_t tap, int64_t pixel) {
#pragma unroll 1
      for (int64_t c = 0; c < reads; ++c) {
        sum += Load<T>(input, dtype, pixel * images.channels + first + c) *
               Load<T>(filter, dtype, (tap * reads + c) * output_channels + channel);
      }
    });
    Store(result, dtype, i, sum);
  }
};

template <typename T>
struct ConvolveToInput : DirectConvolution {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t place = i;
    const int64_t channel = images.by_channels.Peel(place);
    const int64_t group = reads == 1 ? channel : channel / reads;
    const int64_t read = channel - group * reads;
    T sum = 0;
    ForEachWindowOver(images, place, [&](int64_t tap, int64_t pixel, auto /*live*/) {
#pragma unroll 1
      for (int64_t c = group * writes; c < (group + 1) * writes; ++c) {
        sum += Load<T>(output, dtype, pixel * output_channels + c) *
               Load<T>(filter, dtype, (tap * reads + read) * output_channels + c);
      }
    });
    Store(result, dtype, i, sum);
  }
};

// A slab takes every `slabs`th row of the output.
template <typename T>
struct ConvolveToFilterSlabs : DirectConvolution {
  THAW_DEVICE void operator()(int64_t i) const {
    const WindowAxis& depth = images.depth;
    const WindowAxis& height = images.height;
    const WindowAxis& width = images.width;
    const int64_t element = i % filter_size;
    const int64_t channel = element % output_channels;
    const int64_t source = FirstRead(channel) + element / output_channels % reads;
    const PixelPlace tap = taps.PlaceOf(element / output_channels / reads);
    T sum = 0;
    for (int64_t row = i / filter_size; row < images.batch * depth.output * height.output;
         row += slabs) {
      const PixelPlace at = images.outputs.PlaceOf(row * width.output);
      const int64_t z = depth.InputAt(at.z, tap.z);
      const int64_t y = height.InputAt(at.y, tap.y);
      if (!IsInside(depth, z) || !IsInside(height, y)) continue;
      const int64_t input_row = ((at.image * depth.input + z) * height.input + y) * width.input;
      T row_sum = 0;
#pragma unroll 1
      for (int64_t out = 0; out < width.output; ++out) {
        const int64_t x = width.InputAt(out, tap.x);
        if (!IsInside(width, x)) continue;
        row_sum += Load<T>(input, dtype, (input_row + x) * images.channels + source) *
                   Load<T>(output, dtype, (row * width.output + out) * output_channels + channel);
      }
      sum += row_sum;
    }
    static_cast<T*>(partial_sums)[i] = sum;
  }
};

template <typename T>
struct AddFilterSlabs : DirectConvolution {
  THAW_DEVICE void operator()(int64_t i) const {
    T sum = 0;
    for (int64_t slab = 0; slab < slabs; ++slab) {
      sum += static_cast<const T*>(partial_sums)[slab * filter_size + i];
    }
    Store(result, dtype, i, sum);
  }
};

void ConvolveDirectly(const DirectConvolutionArgs& args, Queue& queue) {
  const DirectConvolution convolution(args);
  const WindowImages& images = args.images;
  if (args.part == ConvolutionPart::kFilter) {
    return ForComputeType<kWideFloats>(args.dtype, queue, [&]<typename T>() {
      queue.ForEach(args.slabs * convolution.filter_size, ConvolveToFilterSlabs<T>{convolution});
      queue.ForEach(convolution.filter_size, AddFilterSlabs<T>{convolution});
    });
  }
  ForComputeType(args.dtype, queue, [&]<typename T>() {
    if (args.part == ConvolutionPart::kInput) {
      queue.ForEach(images.Pixels(&WindowAxis::input) * images.channels,
                    ConvolveToInput<T>{convolution});
    } else {
      queue.ForEach(images.Pixels(&WindowAxis::output) * args.output_channels,
                    ConvolveToOutput<T>{convolution});
    }
  });
}

// A NaN anywhere in a window is its maximum.
template <typename T>
struct PoolWindow : PoolArgs {
  THAW_DEVICE void operator()(int64_t i) const {
    constexpr int kLowestHalf = -65504;
    if (mends && Load<T>(output, dtype, i) > kLowestHalf) return;
    int64_t place = i;
    const int64_t channel = images.by_channels.Peel(place);
    T pooled = 0;
    int64_t count = 0;
    ForEachTap(images, place, [&](int64_t /*tap*/, int64_t pixel) {
      const T value = Load<T>(input, dtype, pixel * images.channels + channel);
      if (averages) {
        pooled += value;
      } else if (count == 0 || pooled < value || std::isnan(static_cast<float>(value))) {
        pooled = value;
      }
      ++count;
    });
    Store<T>(output, dtype, i, averages ? pooled / static_cast<T>(count) : pooled);
  }
};

void PoolWindows(const PoolArgs& args, Queue& queue) {
  ForComputeType(args.dtype, queue, [&]<typename T>() {
    queue.ForEach(args.images.Pixels(&WindowAxis::output) * args.images.channels,
                  PoolWindow<T>{args});
  });
}

// Here a NaN wins only where it comes first.
template <typename T>
struct FindWindowMaximum : WindowMaximaArgs {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t place = i;
    const int64_t channel = images.by_channels.Peel(place);
    int64_t best = -1;
    T most = 0;
    ForEachTap(images, place, [&](int64_t /*tap*/, int64_t pixel) {
      const T value = Load<T>(input, dtype, pixel * images.channels + channel);
      if (best >= 0 && !(most < value)) return;
      best = pixel * images.channels + channel;
      most = value;
    });
    if (indices != nullptr) Store(indices, index_type, i, best % index_span);
    if (picked != nullptr) Store(picked, dtype, i, Load<T>(source, dtype, best));
  }
};

void FindMaxima(const WindowMaximaArgs& args, Queue& queue) {
  ForComputeType(args.dtype, queue, [&]<typename T>() {
    queue.ForEach(args.images.Pixels(&WindowAxis::output) * args.images.channels,
                  FindWindowMaximum<T>{args});
  });
}

template <typename T>
struct GatherPoolGradient : PoolGradientArgs {
  THAW_DEVICE bool IsMaximumOf(int64_t window, int64_t i) const {
    if (share == Share::kAtIndex) {
      return i == (maxima_type == DType::kInt32 ? static_cast<const int32_t*>(maxima)[window]
                                                : static_cast<const int64_t*>(maxima)[window]);
    }
    return fabsf(Load<float>(input, maxima_type, i) - Load<float>(maxima, maxima_type, window)) <
           nearness;
  }

  THAW_DEVICE void operator()(int64_t i) const {
    int64_t place = i;
    const int64_t channel = images.by_channels.Peel(place);
    T sum = 0;
    ForEachWindowOver(images, place, [&](int64_t /*tap*/, int64_t pixel, auto taps) {
      const int64_t window = pixel * images.channels + channel;
      if (share != Share::kAverage && !IsMaximumOf(window, i)) return;
      const T whole = Load<T>(gradient, dtype, window);
      sum += share == Share::kAverage ? whole / static_cast<T>(taps()) : whole;
    });
    Store(result, dtype, i, sum);
  }
};

void GatherPoolGradients(const PoolGradientArgs& args, Queue& queue) {
  ForComputeType(args.dtype, queue, [&]<typename T>() {
    queue.ForEach(args.images.Pixels(&WindowAxis::input) * args.images.channels,
                  GatherPoolGradient<T>{args});
  });
}

}  // namespace

void AddWindowRoutines(RoutineTable& table) {
  table.Add(ConvolveDirectly);
  table.Add(PoolWindows);
  table.Add(FindMaxima);
  table.Add(GatherPoolGradients);
}

}  // namespace thaw::impl::gpu
