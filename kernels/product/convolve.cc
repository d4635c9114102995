#include "kernels/product/convolve.h"

#include <algorithm>

#include "kernels/product/float_convolution.h"
#include "kernels/product/float_depthwise.h"
#include "kernels/product/matrix_product.h"
#include "kernels/product/patches.h"

namespace thaw::impl {
namespace {

// For any dtype: each line of the output is a sum of products, one for each run of the patches.
void ConvolveByLines(const Tensor& input, const Tensor& filter, int64_t groups,
                     const Window& window, Tensor& output, ThreadPool& pool) {
  const int64_t channels = window.channels / groups;
  const int64_t outputs = output.shape().back();
  const int64_t width = outputs / groups;
  const int64_t bytes = SizeOf(input.dtype());
  const Patches patches(input, window, channels, pool);
  const auto convolve_line = [&](int64_t line) {
    int64_t start = 0;
    for (int64_t axis = 2, rest = line; axis >= 0; rest /= patches.grid[axis--]) {
      start += rest % patches.grid[axis] * patches.grid_strides[axis];
    }
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t run = 0; run < std::ssize(patches.run_offsets); ++run) {
        const int64_t a = start + patches.run_offsets[run] + group * channels;
        const int64_t b = run * patches.run_length * outputs + group * width;
        const int64_t c = line * patches.grid[3] * outputs + group * width;
        Multiply(input.dtype(),
                 {.m = patches.grid[3],
                  .k = patches.run_length,
                  .n = width,
                  .a = {patches.image.data<char>() + a * bytes, patches.grid_strides[3]},
                  .b = {filter.data<char>() + b * bytes, outputs},
                  .c = output.data<char>() + c * bytes,
                  .c_stride = outputs,
                  .accumulate = run > 0},
                 nullptr);
      }
    }
  };
  pool.ParallelFor(patches.grid[0] * patches.grid[1] * patches.grid[2],
                   static_cast<double>(patches.grid[3]) * filter.size(),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t line = begin; line < end; ++line) convolve_line(line);
                   });
}

}  // namespace

Tensor Convolve(const Tensor& input, const Tensor& filter, const Window& window, ThreadPool& pool) {
  Tensor output(input.dtype(), window.OutputShape(filter.shape().back()));
  if (!FinishEmptyConvolution(input, {}, output)) {
    ConvolveInto(input, filter, window, {}, output, pool);
  }
  return output;
}

void ConvolveInto(const Tensor& input, const Tensor& filter, const Window& window,
                  const Epilogue& epilogue, Tensor& output, ThreadPool& pool) {
  const int64_t groups = window.channels / filter.dim(filter.rank() - 2);
  if (input.dtype() != DType::kFloat) {
    ConvolveByLines(input, filter, groups, window, output, pool);
  } else if (groups > 1 && groups == window.channels && window.spatial_rank == 2) {
    ConvolveFloatsDepthwise(input, filter.data<float>(), filter.shape().back(), window, epilogue,
                            output.data<float>(), pool);
  } else {
    const auto tile =
        WinogradFilter::BestTile(filter.shape(), window, epilogue, /*is_constant=*/false);
    if (tile && WinogradFilter(filter, *tile, pool)
                    .Convolve(input, window, epilogue, output.data<float>(), pool)) {
      return;
    }
    PackedFilter(filter, groups, pool)
        .Convolve(input, window, epilogue, output.data<float>(), pool);
  }
}

bool FinishEmptyConvolution(const Tensor& input, const Epilogue& epilogue, Tensor& output) {
  if (output.size() == 0) return true;
  if (input.size() > 0) return false;
  if (output.dtype() == DType::kFloat) {
    const int64_t channels = output.shape().back();
    Gemm(MatrixView{.rows = output.size() / channels}, MatrixView{.columns = channels},
         {.data = output.data<float>(), .row_stride = channels, .epilogue = epilogue}, nullptr);
  } else {
    ZeroElements(output, 0, output.size());
  }
  return true;
}

}  // namespace thaw::impl
