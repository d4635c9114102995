#include "kernels/product/float_depthwise.h"

#include <algorithm>
#include <array>

#include "kernels/simd/depthwise.h"

namespace thaw::impl {
namespace {

// Repeats each channel, which leaves a depthwise convolution one filter for each.
Tensor RepeatChannels(const Tensor& input, int64_t times) {
  if (times == 1) return input;
  Tensor repeated(DType::kFloat, {input.size(), times});
  auto* to = repeated.data<float>();
  for (const float value : input.values<float>()) to = std::fill_n(to, times, value);
  return repeated;
}

// Every core can keep a shared row in its cache, where a fresh one would have to travel.
Tensor RowOfZeros(int64_t size) {
  static std::array<float, 32 << 10> zeros;  // Were it const, it would take room in the library.
  return size <= std::ssize(zeros) ? Tensor::Borrow(DType::kFloat, {size}, zeros.data())
                                   : Tensor::Zeros(DType::kFloat, {size});
}

// The taps of one output that fall inside the image.
struct TapRange {
  int64_t first;
  int64_t count;
};

TapRange TapsInside(const WindowAxis& axis, int64_t out) {
  const auto taps_before = [&](int64_t position) {
    const int64_t distance = std::clamp<int64_t>(position - axis.InputAt(out, 0), 0, axis.extent());
    return axis.dilation == 1 ? distance : (distance + axis.dilation - 1) / axis.dilation;
  };
  const int64_t first = taps_before(0);
  return {first, taps_before(axis.input) - first};
}

// The part of an epilogue that the inner loops do.
struct BiasAndClamp {
  const float* bias;
  float low;
  float high;
};

// A convolution with one filter for each channel.
class DepthwiseJob {
 public:
  DepthwiseJob(const float* filter, int64_t channels, const Window& window, BiasAndClamp tail)
      : filter_(filter),
        channels_(channels),
        height_(window.height()),
        width_(window.width()),
        tail_(tail) {
    const auto slides = [&](const WindowAxis& axis) {
      return axis.size == 3 && axis.dilation == 1 && axis.stride == width_.stride &&
             axis.stride <= 2;
    };
    if (slides(height_) && slides(width_)) {
      zeros_ = RowOfZeros(width_.input * channels);
    }
  }

  // Computes one or two rows, from row `y` on.
  void Convolve(const float* image, int64_t y, int64_t rows, float* output) const {
    if (zeros_.has_value()) return Slide(image, y, rows, output);
    for (int64_t i = 0; i < rows; ++i) {
      ConvolveInStrips(image, y + i, output + i * width_.output * channels_);
    }
  }

 private:
  void Slide(const float* image, int64_t y, int64_t rows, float* output) const {
    DepthwiseRows job = {.rows = rows,
                         .stride = width_.stride,
                         .channels = channels_,
                         .input_width = width_.input,
                         .output_width = width_.output,
                         .pad_before = width_.pad_before,
                         .filter = filter_,
                         .bias = tail_.bias,
                         .low = tail_.low,
                         .high = tail_.high,
                         .output = output};
    int64_t row = height_.InputAt(y, 0);
    for (const float*& input : job.inputs) {
      input = row >= 0 && row < height_.input ? image + row * zeros_.size() : zeros_.data<float>();
      ++row;
    }
    ConvolveRows(job);
  }

  void ConvolveInStrips(const float* image, int64_t y, float* output) const {
    const TapRange rows = TapsInside(height_, y);
    const int64_t last_inside =
        (width_.input + width_.pad_before - width_.extent()) / width_.stride;
    for (int64_t x = 0; x < width_.output;) {
      const TapRange columns = TapsInside(width_, x);
      const bool has_taps = rows.count > 0 && columns.count > 0;
      const int64_t first_input =
          height_.InputAt(y, rows.first) * width_.input + width_.InputAt(x, columns.first);
      const int64_t first_tap = rows.first * width_.size + columns.first;
      const int64_t pixels =
          columns.count == width_.size ? std::min(width_.output, last_inside + 1) - x : 1;
      ConvolveStrip({.pixels = pixels,
                     .channels = channels_,
                     .tap_rows = has_taps ? rows.count : 0,
                     .tap_columns = columns.count,
                     .input = image + (has_taps ? first_input * channels_ : 0),
                     .pixel_stride = width_.stride * channels_,
                     .tap_row_stride = height_.dilation * width_.input * channels_,
                     .tap_column_stride = width_.dilation * channels_,
                     .filter = filter_ + (has_taps ? first_tap * channels_ : 0),
                     .filter_row_stride = width_.size * channels_,
                     .bias = tail_.bias,
                     .low = tail_.low,
                     .high = tail_.high,
                     .output = output + x * channels_});
      x += pixels;
    }
  }

  const float* filter_;
  int64_t channels_;
  const WindowAxis& height_;
  const WindowAxis& width_;
  BiasAndClamp tail_;
  Tensor zeros_;  // A row of padding, where the window suits ConvolveRows.
};

}  // namespace

void ConvolveFloatsDepthwise(const Tensor& input, const float* filter, int64_t output_channels,
                             const Window& window, const Epilogue& epilogue, float* output,
                             ThreadPool& pool) {
  const Tensor images = RepeatChannels(input, output_channels / window.channels);
  // Anything beyond a bias and a clamp is done to the finished rows.
  const bool is_simple =
      epilogue.residual == nullptr && epilogue.activation.curve == Activation::Curve::kNone;
  const Activation clamp = is_simple ? epilogue.activation : Activation();
  const DepthwiseJob job(filter, output_channels, window, {epilogue.bias, clamp.low, clamp.high});
  const int64_t height = window.height().output;
  const int64_t row_size = window.width().output * output_channels;
  const auto convolve_rows = [&](int64_t row, int64_t end) {
    // The residual may lie in the output, so the sums cannot go there.
    Tensor sums = is_simple ? Tensor() : Tensor(DType::kFloat, {2, row_size});
    while (row < end) {
      const int64_t rows = std::min({int64_t{2}, end - row, height - row % height});
      const int64_t at = row * row_size;
      job.Convolve(images.data<float>() + row / height * window.input_pixels() * output_channels,
                   row % height, rows, is_simple ? output + at : sums.data<float>());
      if (!is_simple) {
        ApplyEpilogue({.residual = epilogue.residual == nullptr ? nullptr : epilogue.residual + at,
                       .activation = epilogue.activation},
                      sums.data<float>(), output + at, rows * row_size);
      }
      row += rows;
    }
  };
  pool.ParallelFor(window.batch * height, row_size * window.taps() / 16.0, convolve_rows);
}

}  // namespace thaw::impl
