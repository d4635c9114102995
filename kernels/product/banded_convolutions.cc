#include "kernels/product/banded_convolutions.h"

#include <algorithm>
#include <cstring>

#include "kernels/product/convolve.h"
#include "kernels/product/float_depthwise.h"

namespace thaw::impl {
namespace {

// Some rows of one image's output, as a convolution of only the input rows that they read.
struct RowBand {
  RowBand(const Window& whole, int64_t first, int64_t end) : window(whole) {
    const WindowAxis& axis = whole.height();
    const int64_t start = axis.InputAt(first, 0);
    const int64_t stop = axis.InputAt(end - 1, axis.size - 1) + 1;
    first_input = std::clamp<int64_t>(start, 0, axis.input);
    end_input = std::clamp<int64_t>(stop, 0, axis.input);
    window.batch = 1;
    WindowAxis& part = window.axes[1];
    part.input = end_input - first_input;
    part.output = end - first;
    part.pad_before = first_input - start;
    part.pad_after = stop - end_input;
  }

  Window window;
  int64_t first_input = 0;
  int64_t end_input = 0;
};

// Whether each window reads some of the image, and windows leave no rows out between them.
bool CoversRows(const WindowAxis& axis) {
  return axis.dilation == 1 && axis.stride <= axis.size && axis.pad_before < axis.size &&
         axis.InputAt(axis.output - 1, 0) < axis.input;
}

// Multiplies `pixels` results of the depthwise convolution into the output, from `first` on.
void Project(const BandedConvolutions& job, const Tensor& filtered, int64_t first, int64_t pixels) {
  const GemmOutput output = {.data = job.output.data<float>(),
                             .row_stride = job.projection->columns(),
                             .epilogue = job.projection_tail};
  Gemm(MatrixView::Dense(filtered.data<float>(), pixels, job.second.channels), *job.projection,
       output.From(first, 0), &job.pool);
}

void RunWhole(const BandedConvolutions& job) {
  const Window& second = job.second;
  Tensor between(DType::kFloat, second.InputShape());
  if (!FinishEmptyConvolution(job.input, job.first_tail, between)) {
    job.filter.Convolve(job.input, job.first, job.first_tail, between.data<float>(), job.pool);
  }
  Tensor filtered = job.projection == nullptr
                        ? job.output
                        : Tensor(DType::kFloat, second.OutputShape(second.channels));
  if (!FinishEmptyConvolution(between, job.second_tail, filtered)) {
    ConvolveFloatsDepthwise(between, job.depthwise_filter, second.channels, second, job.second_tail,
                            filtered.data<float>(), job.pool);
  }
  if (job.projection != nullptr) Project(job, filtered, 0, filtered.size() / second.channels);
}

// For rows of the output, which are numbered through the whole batch.
void RunInBands(const BandedConvolutions& job, int64_t row, int64_t end) {
  const Window& first = job.first;
  const Window& second = job.second;
  const WindowAxis& height = second.height();
  const int64_t width = second.width().output;
  const int64_t input_row = first.width().input * first.channels;
  const int64_t between_row = second.width().input * second.channels;
  // An even number, as the depthwise loops take two rows at once.
  const int64_t most = 2 * std::max<int64_t>(kBandElements / (2 * height.stride * between_row), 1);
  Tensor between(DType::kFloat, {(most - 1) * height.stride + height.size, between_row});
  Tensor filtered(DType::kFloat, {job.projection == nullptr ? 0 : most, width, second.channels});
  auto* const rows = between.data<float>();
  int64_t held_first = 0;
  int64_t held_end = 0;
  while (row < end) {
    const int64_t y = row % height.output;
    const int64_t count = std::min({most, end - row, height.output - y});
    const RowBand band(second, y, y + count);
    const int64_t kept = y == 0 ? 0 : std::max<int64_t>(held_end - band.first_input, 0);
    if (kept > 0) {
      std::memmove(rows, rows + (band.first_input - held_first) * between_row,
                   kept * between_row * sizeof(float));
    }
    if (band.first_input + kept < band.end_input) {
      const RowBand fresh(first, band.first_input + kept, band.end_input);
      const int64_t start = row / height.output * first.height().input + fresh.first_input;
      job.filter.Convolve(job.input.View(start * input_row, fresh.window.InputShape()),
                          fresh.window, job.first_tail, rows + kept * between_row, job.pool);
    }
    float* target = job.projection == nullptr
                        ? job.output.data<float>() + row * width * second.channels
                        : filtered.data<float>();
    ConvolveFloatsDepthwise(between, job.depthwise_filter, second.channels, band.window,
                            job.second_tail, target, job.pool);
    if (job.projection != nullptr) Project(job, filtered, row * width, count * width);
    held_first = band.first_input;
    held_end = band.end_input;
    row += count;
  }
}

}  // namespace

void BandedConvolutions::Run() const {
  // The rows where two shares meet are computed twice, so each thread has one, and a large one.
  constexpr int64_t kLeastShare = 2 * kBandElements;
  const int64_t shares = pool.size();
  const int64_t rows = second.batch * second.height().output;
  if (input.size() == 0 || output.size() == 0 || rows < 2 * shares * second.height().size ||
      second.InputShape().num_elements() < shares * kLeastShare || !CoversRows(first.height()) ||
      !CoversRows(second.height())) {
    return RunWhole(*this);
  }
  pool.ForEachTask(shares, [&](int64_t share, int /*thread*/) {
    RunInBands(*this, rows * share / shares, rows * (share + 1) / shares);
  });
}

}  // namespace thaw::impl
