// The gradient of a convolution with respect to its filter: a sum over all the output pixels.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <vector>

#include "kernels/nn/convolve_backward.h"
#include "kernels/nn/taps.h"
#include "kernels/product/matrix_product.h"
#include "kernels/product/winograd_tiling.h"

namespace thaw::impl {
namespace {

// With one input channel in each group, a matrix product would have nothing to reuse.
template <typename T>
void AddDepthwiseFilterGradient(const T* input, const T* grads, const Window& window,
                                int64_t multiplier, T* result, ThreadPool& pool) {
  constexpr int64_t kBlock = 32;  // Channels: threads then share few cache lines.
  const int64_t channels = window.channels;
  const int64_t pixels = window.batch * window.output_pixels();
  const double cost = static_cast<double>(pixels) * window.taps() * kBlock * multiplier / 2;
  pool.ParallelFor((channels + kBlock - 1) / kBlock, cost, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * kBlock;
    const int64_t last = std::min(end * kBlock, channels);
    for (int64_t i = 0; i < pixels; ++i) {
      const T* grad = grads + i * channels * multiplier;
      PlacedWindow(window, i).ForEachTap([&](int64_t tap, int64_t pixel) {
        const T* x = input + pixel * channels;
        T* sum = result + tap * channels * multiplier;
        if (multiplier == 1) {  // Apart, so that it is vectorised.
          for (int64_t c = first; c < last; ++c) sum[c] += x[c] * grad[c];
          return;
        }
        for (int64_t c = first; c < last; ++c) {
          for (int64_t k = c * multiplier; k < (c + 1) * multiplier; ++k) sum[k] += x[c] * grad[k];
        }
      });
    }
  });
}

// The sum of `sum_of(begin, end)` over ranges of at least `least` that cover [0, count). They
// depend on the sizes alone, so the result does not depend on the threads. Where there are too
// few to go round, `sum_of` has the pool to itself.
Tensor SumOverSlabs(int64_t count, int64_t least, ThreadPool& pool,
                    absl::FunctionRef<Tensor(int64_t, int64_t)> sum_of) {
  constexpr uint64_t kMostSlabs = 16;
  const int64_t slabs = std::bit_floor(std::clamp<uint64_t>(count / least, 1, kMostSlabs));
  std::array<Tensor, kMostSlabs> sums;
  const auto sum_slab = [&](int64_t slab, int /*thread*/) {
    sums[slab] = sum_of(count * slab / slabs, count * (slab + 1) / slabs);
  };
  if (2 * slabs > pool.size()) {
    pool.ForEachTask(slabs, sum_slab);
  } else {
    for (int64_t slab = 0; slab < slabs; ++slab) sum_slab(slab, 0);
  }
  const auto add_up = [&]<typename T>(T* total) {
    pool.ParallelFor(sums[0].size(), (slabs - 1) / 2.0, [&](int64_t begin, int64_t end) {
      for (int64_t slab = 1; slab < slabs; ++slab) {
        const T* part = sums[slab].data<T>();
        for (int64_t i = begin; i < end; ++i) total[i] += part[i];
      }
    });
  };
  sums[0].dtype() == DType::kFloat ? add_up(sums[0].data<float>()) : add_up(sums[0].data<double>());
  return sums[0];
}

// The arguments of ConvolutionFilterGradient.
struct FilterGradientJob {
  Tensor OfPixels(int64_t first, int64_t end) const;
  Tensor OfTiles(const WinogradTiling& tiling, int64_t first, int64_t end) const;

  const Tensor& input;
  const Shape& filter;
  const Tensor& grads;
  const Window& window;
  ThreadPool& pool;
};

Tensor FilterGradientJob::OfPixels(int64_t first, int64_t end) const {
  // A batch stays in cache, but is long enough to repay a pass over the result.
  constexpr int64_t kBatchElements = 1 << 15;
  constexpr int64_t kLeastBatchPixels = 256;
  const FilterGroups groups(filter, window);
  const DType dtype = input.dtype();
  const int64_t patch_size = window.taps() * groups.inputs;
  const int64_t batch =
      std::min(std::max(kBatchElements / patch_size, kLeastBatchPixels), end - first);
  const int64_t outputs = filter.back();
  const Tensor scratch(dtype, {batch, patch_size});
  Tensor result(dtype, filter);
  for (int64_t pixel = first; pixel < end; pixel += batch) {
    Tensor patches = scratch.View(0, {std::min(batch, end - pixel), patch_size});
    for (int64_t g = 0; g < groups.count; ++g) {
      GatherPatches(input, window, {g * groups.inputs, groups.inputs}, pixel, patches, pool);
      const int64_t column = g * groups.outputs;
      Multiply(dtype,
               {.m = patch_size,
                .k = patches.dim(0),
                .n = groups.outputs,
                .a = {patches.data<void>(), patch_size, true},
                .b = {grads.data<char>() + (pixel * outputs + column) * SizeOf(dtype), outputs},
                .c = result.data<char>() + column * SizeOf(dtype),
                .c_stride = outputs,
                .accumulate = pixel > first},
               &pool);
    }
  }
  return result;
}

// Sums the gradient of the transformed filter, and takes that back through the transform.
Tensor FilterGradientJob::OfTiles(const WinogradTiling& tiling, int64_t first, int64_t end) const {
  constexpr int64_t kPositions = TileInputs(WinogradTile::kFourByFour);
  const int64_t inputs = filter[2];
  const int64_t outputs = filter[3];
  const int64_t weights = inputs * outputs;
  // A batch stays in cache with small sums, and repays a pass over large ones.
  const int64_t batch =
      std::min(std::clamp<int64_t>(2 * weights / (inputs + outputs), 32, 192), end - first);
  Tensor x(DType::kFloat, {kPositions, batch * inputs + kTileSkew});
  Tensor dy(DType::kFloat, {kPositions, batch * outputs + kTileSkew});
  Tensor sums(DType::kFloat, {kPositions, weights + kTileSkew});
  const auto at = [](Tensor& matrices, int64_t p) {
    return matrices.data<float>() + p * matrices.dim(1);
  };
  for (int64_t tile = first; tile < end; tile += batch) {
    const int64_t count = std::min(batch, end - tile);
    pool.ParallelFor(count, kPositions * (inputs + outputs) / 4.0, [&](int64_t i, int64_t last) {
      for (; i < last; ++i) {
        tiling.ReadInputs(input.data<float>(), tile + i, at(x, 0) + i * inputs, x.dim(1));
        tiling.ReadGradients(grads.data<float>(), tile + i, at(dy, 0) + i * outputs, dy.dim(1));
      }
    });
    pool.ParallelFor(kPositions, count * weights / 32.0, [&](int64_t p, int64_t last) {
      for (; p < last; ++p) {
        Gemm(MatrixView::Dense(at(x, p), count, inputs).Transposed(),
             MatrixView::Dense(at(dy, p), count, outputs), {at(sums, p), outputs, tile > first},
             nullptr);
      }
    });
  }
  const std::vector<float>& transform = WinogradFilterTransform(WinogradTile::kFourByFour);
  Tensor result(DType::kFloat, filter);
  Gemm(MatrixView::Dense(transform.data(), kPositions, 9).Transposed(),
       MatrixView{at(sums, 0), kPositions, weights, sums.dim(1)}, {result.data<float>(), weights},
       &pool);
  return result;
}

// None where tiles do not pay, or have spread an infinity or a NaN.
std::optional<Tensor> FilterGradientByTiles(const FilterGradientJob& job) {
  constexpr int64_t kCostOfTransform = 32;  // In tiles.
  const Window& window = job.window;
  const int64_t tiles = TileCount(window, WinogradTile::kFourByFour);
  // A tap that sees only padding must get zero, not the rounding errors of the others.
  const auto is_roomy = [](const WindowAxis& axis) {
    return std::min(axis.input, axis.output) >= 4;
  };
  if (job.input.dtype() != DType::kFloat || !SuitsSquareTiles(job.filter, window) ||
      !is_roomy(window.height()) || !is_roomy(window.width()) ||
      4 * (tiles + kCostOfTransform) >= window.batch * window.output_pixels()) {
    return std::nullopt;
  }
  const WinogradTiling tiling(window, WinogradTile::kFourByFour, job.filter[3]);
  Tensor result = SumOverSlabs(
      tiles, std::max<int64_t>(128, 2 * std::min(job.filter[2], job.filter[3])), job.pool,
      [&](int64_t first, int64_t end) { return job.OfTiles(tiling, first, end); });
  int64_t finite = 0;
  for (const float value : result.values<float>()) finite += std::isfinite(value) ? 1 : 0;
  if (finite < result.size()) return std::nullopt;
  return result;
}

}  // namespace

Tensor ConvolutionFilterGradient(const Tensor& input, const Shape& filter_shape,
                                 const Tensor& grads, const Window& window, ThreadPool& pool) {
  const FilterGroups groups(filter_shape, window);
  if (groups.is_depthwise()) {
    Tensor result = Tensor::Zeros(input.dtype(), filter_shape);
    const auto add = [&]<typename T>(T* sums) {
      AddDepthwiseFilterGradient(input.data<T>(), grads.data<T>(), window, groups.outputs, sums,
                                 pool);
    };
    input.dtype() == DType::kFloat ? add(result.data<float>()) : add(result.data<double>());
    return result;
  }
  const FilterGradientJob job = {input, filter_shape, grads, window, pool};
  if (std::optional<Tensor> result = FilterGradientByTiles(job)) return *std::move(result);
  // The slabs' sums together take less memory than the gradients do.
  const int64_t least_pixels = std::max<int64_t>(1024, window.taps() * groups.inputs);
  return SumOverSlabs(window.batch * window.output_pixels(), least_pixels, pool,
                      [&](int64_t first, int64_t end) { return job.OfPixels(first, end); });
}

}  // namespace thaw::impl
