#include "kernels/product/winograd.h"

#include <algorithm>
#include <atomic>

#include "kernels/product/winograd_tiling.h"
#include "kernels/simd/gemm_tiles.h"
#include "kernels/simd/winograd_products.h"

namespace thaw::impl {
namespace {

// Where the products of the tiles go.
class TiledOutput {
 public:
  TiledOutput(const WinogradTiling& tiling, const Window& window, const GemmOutput& output)
      : tiling_(tiling), output_(output) {
    if (output.epilogue.residual != output.data) return;
    residual_ =
        Tensor::Borrow(DType::kFloat, window.OutputShape(output.row_stride), output.data).Clone();
  }

  Tensor RoomForProducts(int64_t tiles) const {
    return Tensor(DType::kFloat,
                  {tiles, TileInputs(tiling_.tile()) * output_.row_stride + kTileSkew});
  }

  void Write(const Tensor& products, int64_t first, int64_t count, ThreadPool& pool) {
    pool.ParallelFor(count, products.dim(1) / 4.0, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const float* from = products.data<float>() + i * products.dim(1);
        if (!tiling_.WriteOutputs(from, output_.row_stride, first + i, output_)) is_finite_ = false;
      }
    });
  }

  bool KeepIfFinite() {
    if (!is_finite_ && residual_.has_value())
      std::ranges::copy(residual_.values<float>(), output_.data);
    return is_finite_;
  }

 private:
  const WinogradTiling& tiling_;
  GemmOutput output_;
  Tensor residual_;
  std::atomic<bool> is_finite_ = true;
};

bool SuitsLines(const Shape& filter, const Window& window) {
  // Each piece of the filter transforms the input anew, which takes more outputs to repay.
  constexpr int64_t kLeastInputs = 16;
  constexpr int64_t kLeastOutputs = 32;
  return window.spatial_rank == 2 && window.width().stride == 1 && window.width().dilation == 1 &&
         filter[2] == window.channels && filter[2] >= kLeastInputs && filter[3] >= kLeastOutputs;
}

// [3, rows * pieces * input channels, output channels], with zeros to fill up the last piece.
Tensor FilterInPieces(const Tensor& filter) {
  const int64_t pieces = PiecesOfRow(filter.dim(1));
  const int64_t tap_size = filter.dim(2) * filter.dim(3);
  Tensor result =
      Tensor::Zeros(DType::kFloat, {3, filter.dim(0) * pieces * filter.dim(2), filter.dim(3)});
  for (int64_t y = 0; y < filter.dim(0); ++y) {
    for (int64_t x = 0; x < filter.dim(1); ++x) {
      std::copy_n(filter.data<float>() + (y * filter.dim(1) + x) * tap_size, tap_size,
                  result.data<float>() + ((x % 3 * filter.dim(0) + y) * pieces + x / 3) * tap_size);
    }
  }
  return result;
}

}  // namespace

std::optional<WinogradTile> WinogradFilter::BestTile(const Shape& filter, const Window& window,
                                                     const Epilogue& epilogue, bool is_constant) {
  if (epilogue.activation.curve != Activation::Curve::kNone) return std::nullopt;
  // Fetching a weight from memory costs as much as using it for this many rows of a product.
  const int64_t fetch = is_constant ? 12 : 100;
  std::optional<WinogradTile> best;
  int64_t least_cost = window.taps() * (window.batch * window.output_pixels() + fetch);
  const auto consider = [&](WinogradTile tile, int64_t products) {
    const int64_t cost = products * (TileCount(window, tile) + fetch);
    if (cost >= least_cost) return;
    least_cost = cost;
    best = tile;
  };
  if (SuitsSquareTiles(filter, window)) {
    for (const WinogradTile tile : {WinogradTile::kTwoByTwo, WinogradTile::kFourByFour}) {
      consider(tile, TileInputs(tile));
    }
  }
  if (SuitsLines(filter, window)) {
    constexpr int64_t kCostOfPiece = 8;  // Six products, and the transforms.
    consider(WinogradTile::kLineOfFour, kCostOfPiece * filter[0] * PiecesOfRow(filter[1]));
  }
  return best;
}

WinogradFilter::WinogradFilter(const Tensor& filter, WinogradTile tile, ThreadPool& pool)
    : tile_(tile) {
  const Tensor taps = tile == WinogradTile::kLineOfFour
                          ? FilterInPieces(filter)
                          : filter.Reshaped({9, filter.dim(2), filter.dim(3)});
  const std::vector<float>& transform = WinogradFilterTransform(tile);
  const int64_t weights = taps.dim(1) * taps.dim(2);
  Tensor transformed(DType::kFloat, {TileInputs(tile), taps.dim(1), taps.dim(2)});
  Gemm(MatrixView::Dense(transform.data(), TileInputs(tile), taps.dim(0)),
       MatrixView::Dense(taps.data<float>(), taps.dim(0), weights),
       {transformed.data<float>(), weights}, &pool);
  matrices_ = PackedMatrix::PackEach(transformed, pool);
}

bool WinogradFilter::Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue,
                              float* output, ThreadPool& pool) const {
  const int64_t positions = std::ssize(matrices_);
  const int64_t depth = matrices_[0].rows();
  const int64_t outputs = matrices_[0].columns();
  const WinogradTiling tiling(window, tile_, outputs);
  TiledOutput result(tiling, window, {.data = output, .row_stride = outputs, .epilogue = epilogue});
  // Inside a task, the pool runs each step on the calling thread.
  const auto compute = [&](int64_t first, int64_t count) {
    Tensor inputs(DType::kFloat, {count, positions * depth + kTileSkew});
    Tensor products = result.RoomForProducts(count);
    pool.ParallelFor(count, positions * depth / 4.0, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        tiling.ReadInputs(input.data<float>(), first + i, inputs.data<float>() + i * inputs.dim(1),
                          depth);
      }
    });
    pool.ParallelFor(positions, count * depth * outputs / 32.0, [&](int64_t begin, int64_t end) {
      for (int64_t p = begin; p < end; ++p) {
        Gemm(MatrixView{inputs.data<float>() + p * depth, count, depth, inputs.dim(1)},
             matrices_[p], {products.data<float>() + p * outputs, products.dim(1)}, nullptr);
      }
    });
    result.Write(products, first, count, pool);
  };

  // Threads take batches of their own, which stay in their caches, where there are tiles enough
  // to repay each one's reading the whole filter. Otherwise they divide the filter.
  constexpr int64_t kBatchTiles = 24;
  const int64_t tiles = tiling.count();
  const int64_t batches = tiles / (kBatchTiles * pool.size()) * pool.size();
  if (batches == 0) compute(0, tiles);
  pool.ForEachTask(batches, [&](int64_t batch, int /*thread*/) {
    const int64_t first = tiles * batch / batches;
    compute(first, tiles * (batch + 1) / batches - first);
  });
  return result.KeepIfFinite();
}

bool SuitsFewTiles(const Shape& filter, const Window& window, const Epilogue& epilogue) {
  constexpr int64_t kMostTiles = 2 * FewTiles::kGroup;  // Each group transforms the filter anew.
  constexpr int64_t kLeastWeights = 256 << 10;  // Four times as many no longer stay in the caches.
  constexpr int64_t kLeastLanes = 16;           // Narrower vectors are no faster than memory.
  const int64_t tiles = TileCount(window, WinogradTile::kFourByFour);
  const bool fills_tiles =
      window.batch * window.output_pixels() >= 8 * std::max(tiles, FewTiles::kGroup);
  return BestTileKernels().lanes >= kLeastLanes && tiles <= kMostTiles && fills_tiles &&
         SuitsSquareTiles(filter, window) && filter.num_elements() >= kLeastWeights &&
         filter[2] % FewTiles::kDepth == 0 && filter[3] % FewTiles::kDepth == 0 &&
         epilogue.activation.curve == Activation::Curve::kNone;
}

bool ConvolveFewTiles(const PackedMatrix& filter, const Tensor& input, const Window& window,
                      const Epilogue& epilogue, float* output, ThreadPool& pool) {
  constexpr int64_t kTileSize = TileInputs(WinogradTile::kFourByFour) * FewTiles::kDepth;
  const WinogradTiling tiling(window, WinogradTile::kFourByFour, filter.columns());
  TiledOutput result(tiling, window,
                     {.data = output, .row_stride = filter.columns(), .epilogue = epilogue});
  const int64_t tiles = tiling.count();
  const int64_t padded = (tiles + FewTiles::kGroup - 1) / FewTiles::kGroup * FewTiles::kGroup;
  Tensor inputs(DType::kFloat, {window.channels / FewTiles::kDepth * padded, kTileSize});
  pool.ParallelFor(inputs.dim(0), kTileSize / 4.0, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      // The last tile also fills up its group.
      tiling.ReadChannels(input.data<float>() + i / padded * FewTiles::kDepth, FewTiles::kDepth,
                          std::min(i % padded, tiles - 1), inputs.data<float>() + i * kTileSize,
                          FewTiles::kDepth);
    }
  });
  Tensor products = result.RoomForProducts(padded);
  MultiplyFewTiles({padded, inputs.data<float>(), products.data<float>(), products.dim(1)}, filter,
                   pool);
  result.Write(products, 0, tiles, pool);
  return result.KeepIfFinite();
}

}  // namespace thaw::impl
