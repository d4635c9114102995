#include "kernels/product/patches.h"

#include <algorithm>
#include <cstring>

namespace thaw::impl {
namespace {

// From the first tap of the first window to the last tap of the last.
int64_t SpanOf(const WindowAxis& axis) { return (axis.output - 1) * axis.stride + axis.extent(); }

bool ReadsPadding(const WindowAxis& axis) {
  return axis.pad_before != 0 || SpanOf(axis) > axis.input;
}

// [batch, depth, height, width, channels], over the span of each axis.
Tensor PadImage(const Tensor& input, const Window& window, ThreadPool& pool) {
  const WindowAxis& depth = window.depth();
  const WindowAxis& height = window.height();
  const WindowAxis& width = window.width();
  Tensor padded(input.dtype(),
                {window.batch, SpanOf(depth), SpanOf(height), SpanOf(width), window.channels});
  const int64_t pixel = window.channels * SizeOf(input.dtype());
  const int64_t line = padded.dim(3) * pixel;
  const int64_t first = std::max<int64_t>(width.pad_before, 0);
  const int64_t last = std::min(padded.dim(3), width.pad_before + width.input);
  pool.ParallelFor(padded.shape().Product(0, 3), line / 16.0, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      char* to = padded.data<char>() + i * line;
      const int64_t y = i % padded.dim(2) - height.pad_before;
      const int64_t z = i / padded.dim(2) % padded.dim(1) - depth.pad_before;
      if (y < 0 || y >= height.input || z < 0 || z >= depth.input || first >= last) {
        std::memset(to, 0, line);
        continue;
      }
      const int64_t image = i / padded.dim(2) / padded.dim(1);
      const int64_t from = ((image * depth.input + z) * height.input + y) * width.input;
      std::memset(to, 0, first * pixel);
      std::memcpy(to + first * pixel,
                  input.data<char>() + (from + first - width.pad_before) * pixel,
                  (last - first) * pixel);
      std::memset(to + last * pixel, 0, line - last * pixel);
    }
  });
  return padded;
}

}  // namespace

Patches::Patches(const Tensor& input, const Window& window, int64_t channels, ThreadPool& pool) {
  const auto& [depth, height, width] = window.axes;
  image =
      std::ranges::any_of(window.axes, ReadsPadding)
          ? PadImage(input, window, pool)
          : input.Reshaped({window.batch, depth.input, height.input, width.input, window.channels});
  const Shape strides = image.shape().Strides();
  grid = {window.batch, depth.output, height.output, width.output};
  grid_strides = {strides[0], strides[1] * depth.stride, strides[2] * height.stride,
                  strides[3] * width.stride};

  const bool taps_adjoin = width.dilation == 1 && channels == window.channels;
  run_length = taps_adjoin ? width.size * channels : channels;
  for (int64_t z = 0; z < depth.size; ++z) {
    for (int64_t y = 0; y < height.size; ++y) {
      for (int64_t x = 0; x < (taps_adjoin ? 1 : width.size); ++x) {
        run_offsets.push_back(z * depth.dilation * strides[1] + y * height.dilation * strides[2] +
                              x * width.dilation * strides[3]);
      }
    }
  }
}

}  // namespace thaw::impl
