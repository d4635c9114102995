#include "kernels/product/float_convolution.h"

#include <algorithm>

#include "kernels/product/patches.h"
#include "kernels/simd/depthwise.h"

namespace thaw::impl {
namespace {

// Repeats each channel, which leaves a depthwise convolution one filter for each.
Tensor RepeatChannels(const Tensor& input, int64_t times) {
  if (times == 1) return input;
  Tensor repeated(DType::kFloat, {input.size(), times});
  float* to = repeated.data<float>();
  for (const float value : input.values<float>()) to = std::fill_n(to, times, value);
  return repeated;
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

// `whole` describes a window that lies inside the image, with its pointers at the origin.
void ConvolveRowDepthwise(const DepthwiseStrip& whole, const Window& window, int64_t y) {
  const WindowAxis& width = window.width();
  const TapRange rows = TapsInside(window.height(), y);
  const int64_t last_inside = (width.input + width.pad_before - width.extent()) / width.stride;
  for (int64_t x = 0; x < width.output;) {
    const TapRange columns = TapsInside(width, x);
    DepthwiseStrip strip = whole;
    strip.pixels = columns.count == width.size ? std::min(width.output, last_inside + 1) - x : 1;
    strip.tap_rows = columns.count == 0 ? 0 : rows.count;
    strip.tap_columns = columns.count;
    if (strip.tap_rows > 0) {
      const int64_t pixel =
          window.height().InputAt(y, rows.first) * width.input + width.InputAt(x, columns.first);
      strip.input += pixel * whole.channels;
      strip.filter += (rows.first * width.size + columns.first) * whole.channels;
    }
    strip.output += x * whole.channels;
    ConvolveStrip(strip);
    x += strip.pixels;
  }
}

}  // namespace

PackedFilter::PackedFilter(const Tensor& filter, int64_t groups, ThreadPool& pool) {
  const MatrixView all = MatrixView::Dense(
      filter.data<float>(), filter.shape().Product(0, filter.rank() - 1), filter.shape().back());
  const int64_t width = all.columns / groups;
  for (int64_t group = 0; group < groups; ++group) {
    groups_.emplace_back(all.Block(0, group * width, all.rows, width), &pool);
  }
}

void PackedFilter::Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue,
                            float* output, ThreadPool& pool) const {
  const int64_t groups = std::ssize(groups_);
  const int64_t channels = window.channels / groups;
  const int64_t width = groups_[0].columns();
  const Patches patches(input, window, channels, pool);
  const GemmOutput result = {.data = output, .row_stride = groups * width, .epilogue = epilogue};
  const auto convolve_group = [&](int64_t group, int /*thread*/) {
    Gemm(PatchMatrix{patches.image.data<float>() + group * channels, patches.grid,
                     patches.grid_strides, patches.run_offsets, patches.run_length},
         groups_[group], result.From(0, group * width), &pool);
  };
  if (groups >= 2 * pool.size()) return pool.ForEachTask(groups, convolve_group);
  for (int64_t group = 0; group < groups; ++group) convolve_group(group, 0);
}

ConstantFilter::ConstantFilter(const Tensor& filter, ThreadPool& pool)
    : shape_(filter.shape()), whole_(filter, 1, pool), others_(std::make_unique<OtherForms>()) {}

template <typename Form>
const Form& ConstantFilter::FindOrMake(std::map<int64_t, Form>& forms, int64_t key,
                                       ThreadPool& pool) const {
  const std::lock_guard lock(others_->mutex);
  const auto found = forms.find(key);
  if (found != forms.end()) return found->second;
  return forms.try_emplace(key, Unpacked(), key, pool).first->second;
}

void ConstantFilter::Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue,
                              float* output, ThreadPool& pool) const {
  const int tile_size =
      WinogradFilter::BestTileSize(shape_, window, epilogue, /*is_constant=*/true);
  if (tile_size > 0 && FindOrMake(others_->by_tile_size, tile_size, pool)
                           .Convolve(input, window, epilogue, output, pool)) {
    return;
  }
  const int64_t groups = window.channels / shape_[shape_.rank() - 2];
  (groups == 1 ? whole_ : FindOrMake(others_->by_groups, groups, pool))
      .Convolve(input, window, epilogue, output, pool);
}

void ConvolveFloatsDepthwise(const Tensor& input, const float* filter, int64_t output_channels,
                             const Window& window, const Epilogue& epilogue, float* output,
                             ThreadPool& pool) {
  const WindowAxis& height = window.height();
  const WindowAxis& width = window.width();
  const Tensor image = RepeatChannels(input, output_channels / window.channels);
  // The inner loop adds a bias and clamps. Anything more is done to each finished row.
  const bool is_simple =
      epilogue.residual == nullptr && epilogue.activation.curve == Activation::Curve::kNone;
  const Activation clamp = is_simple ? epilogue.activation : Activation();
  const int64_t row_size = width.output * output_channels;
  const auto convolve_rows = [&](int64_t begin, int64_t end) {
    Tensor residual;  // A copy of one row, as it may lie where that row is about to be written.
    if (epilogue.residual != nullptr) residual = Tensor(DType::kFloat, {row_size});
    for (int64_t row = begin; row < end; ++row) {
      float* line = output + row * row_size;
      if (residual.has_value()) {
        std::copy_n(epilogue.residual + row * row_size, row_size, residual.data<float>());
      }
      const int64_t first_pixel = row / height.output * window.input_pixels();
      ConvolveRowDepthwise({.channels = output_channels,
                            .input = image.data<float>() + first_pixel * output_channels,
                            .pixel_stride = width.stride * output_channels,
                            .tap_row_stride = height.dilation * width.input * output_channels,
                            .tap_column_stride = width.dilation * output_channels,
                            .filter = filter,
                            .filter_row_stride = width.size * output_channels,
                            .bias = epilogue.bias,
                            .low = clamp.low,
                            .high = clamp.high,
                            .output = line},
                           window, row % height.output);
      if (!is_simple) {
        ApplyEpilogue({.residual = residual.has_value() ? residual.data<float>() : nullptr,
                       .activation = epilogue.activation},
                      line, 1, row_size);
      }
    }
  };
  pool.ParallelFor(window.batch * height.output, row_size * window.taps() / 12.0, convolve_rows);
}

}  // namespace thaw::impl
