#include "kernels/product/convolve.h"

#include <algorithm>

#include "kernels/product/float_convolution.h"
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
  const int64_t outputs = filter.shape().back();
  Tensor output(input.dtype(), window.OutputShape(outputs));
  if (output.size() == 0 || input.size() == 0 || filter.size() == 0) {
    ZeroElements(output, 0, output.size());
    return output;
  }
  const int64_t groups = window.channels / filter.dim(filter.rank() - 2);
  if (input.dtype() != DType::kFloat) {
    ConvolveByLines(input, filter, groups, window, output, pool);
  } else if (groups > 1 && groups == window.channels && window.spatial_rank == 2) {
    ConvolveFloatsDepthwise(input, filter.data<float>(), outputs, window, {}, output.data<float>(),
                            pool);
  } else {
    PackedFilter(filter, groups, pool).Convolve(input, window, {}, output.data<float>(), pool);
  }
  return output;
}

Tensor ConvolveDepthwise(const Tensor& input, const Tensor& filter, const Window& window,
                         ThreadPool& pool) {
  const Shape grouped = {filter.dim(0), filter.dim(1), 1, filter.shape().Product(2, 4)};
  return Convolve(input, filter.Reshaped(grouped), window, pool);
}

}  // namespace thaw::impl
