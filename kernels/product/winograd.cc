#include "kernels/product/winograd.h"

#include <algorithm>
#include <atomic>
#include <span>

#include "kernels/simd/winograd_transforms.h"

namespace thaw::impl {
namespace {

constexpr int kMostTileInputs = 36;

int64_t TilesAlong(const WindowAxis& axis, int size) { return (axis.output + size - 1) / size; }

int64_t TileCount(const Window& window, int size) {
  return window.batch * TilesAlong(window.height(), size) * TilesAlong(window.width(), size);
}

// One convolution, worked through in batches of tiles.
class TiledConvolution {
 public:
  TiledConvolution(std::span<const PackedMatrix> matrices, int size, const float* input,
                   const Window& window, const GemmOutput& output)
      : matrices_(matrices),
        size_(size),
        input_(input),
        window_(window),
        output_(output),
        zeros_(Tensor::Zeros(DType::kFloat, {window.channels})) {}

  bool is_finite() const { return is_finite_; }

  // Inside a task, the pool runs each step on the calling thread.
  void Compute(int64_t first, int64_t count, ThreadPool& pool) {
    // A spare cache line keeps the matrices from falling into the same cache sets.
    constexpr int64_t kSkew = kAlignment / sizeof(float);
    const int64_t positions = std::ssize(matrices_);
    const int64_t inputs = window_.channels;
    const int64_t outputs = output_.row_stride;
    Tensor transformed(DType::kFloat, {count, positions * inputs + kSkew});
    Tensor products(DType::kFloat, {count, positions * outputs + kSkew});
    pool.ParallelFor(count, positions * inputs / 4.0, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        ReadTile(first + i, transformed.data<float>() + i * transformed.dim(1), inputs);
      }
    });
    pool.ParallelFor(positions, count * inputs * outputs / 32.0, [&](int64_t begin, int64_t end) {
      for (int64_t p = begin; p < end; ++p) {
        Gemm(MatrixView{transformed.data<float>() + p * inputs, count, inputs, transformed.dim(1)},
             matrices_[p], {products.data<float>() + p * outputs, products.dim(1)}, nullptr);
      }
    });
    pool.ParallelFor(count, positions * outputs / 4.0, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        WriteTile(first + i, products.data<float>() + i * products.dim(1), outputs);
      }
    });
  }

 private:
  // The first output of a tile.
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Corner CornerOf(int64_t tile) const {
    const int64_t across = TilesAlong(window_.width(), size_);
    const int64_t down = TilesAlong(window_.height(), size_);
    return {tile / across / down, tile / across % down * size_, tile % across * size_};
  }

  void ReadTile(int64_t tile, float* to, int64_t stride) const {
    const WindowAxis& height = window_.height();
    const WindowAxis& width = window_.width();
    const Corner corner = CornerOf(tile);
    const float* pixels[kMostTileInputs];
    const float** next = pixels;
    for (int i = 0; i < size_ + 2; ++i) {
      for (int j = 0; j < size_ + 2; ++j) {
        const int64_t y = height.InputAt(corner.y, i);
        const int64_t x = width.InputAt(corner.x, j);
        const int64_t pixel = (corner.image * height.input + y) * width.input + x;
        const bool is_inside = y >= 0 && y < height.input && x >= 0 && x < width.input;
        *next++ = is_inside ? input_ + pixel * window_.channels : zeros_.data<float>();
      }
    }
    TransformInputTile(size_, pixels, window_.channels, to, stride);
  }

  void WriteTile(int64_t tile, const float* products, int64_t stride) {
    const int64_t height = window_.height().output;
    const int64_t width = window_.width().output;
    const Corner corner = CornerOf(tile);
    const OutputTile target = {
        .rows = std::min<int64_t>(size_, height - corner.y),
        .columns = std::min<int64_t>(size_, width - corner.x),
        .channels = output_.row_stride,
        .image_width = width,
        .first_pixel = output_.From((corner.image * height + corner.y) * width + corner.x, 0)};
    if (!TransformOutputTile(size_, products, stride, target)) is_finite_ = false;
  }

  std::span<const PackedMatrix> matrices_;
  int size_;
  const float* input_;
  const Window& window_;
  GemmOutput output_;
  Tensor zeros_;
  std::atomic<bool> is_finite_ = true;
};

}  // namespace

int WinogradFilter::BestTileSize(const Shape& filter, const Window& window,
                                 const Epilogue& epilogue, bool is_constant) {
  constexpr int64_t kLeastChannels = 16;  // With fewer, the transforms cost what they save.
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (window.spatial_rank != 2 || !is_plain(window.height()) || !is_plain(window.width()) ||
      filter[2] != window.channels || std::min(filter[2], filter[3]) < kLeastChannels ||
      epilogue.activation.curve != Activation::Curve::kNone) {
    return 0;
  }
  // Fetching a weight from memory costs as much as using it for this many rows of a product.
  const int64_t fetch = is_constant ? 12 : 100;
  int best = 0;
  int64_t least_cost = 9 * (window.batch * window.output_pixels() + fetch);
  for (const int size : {2, 4}) {
    const int64_t cost = (size + 2) * (size + 2) * (TileCount(window, size) + fetch);
    if (cost < least_cost) {
      least_cost = cost;
      best = size;
    }
  }
  return best;
}

WinogradFilter::WinogradFilter(const Tensor& filter, int tile_size, ThreadPool& pool)
    : tile_size_(tile_size) {
  const std::vector<float> transform = WinogradFilterTransform(tile_size);
  const int64_t positions = std::ssize(transform) / 9;
  const int64_t weights = filter.dim(2) * filter.dim(3);
  Tensor transformed(DType::kFloat, {positions, filter.dim(2), filter.dim(3)});
  Gemm(MatrixView::Dense(transform.data(), positions, 9),
       MatrixView::Dense(filter.data<float>(), 9, weights), {transformed.data<float>(), weights},
       &pool);
  matrices_ = PackedMatrix::PackEach(transformed, pool);
}

bool WinogradFilter::Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue,
                              float* output, ThreadPool& pool) const {
  const int64_t outputs = matrices_[0].columns();
  TiledConvolution convolution(matrices_, tile_size_, input.data<float>(), window,
                               {.data = output, .row_stride = outputs, .epilogue = epilogue});
  const int64_t overwritten =
      epilogue.residual == output ? window.batch * window.output_pixels() * outputs : 0;
  Tensor residual(DType::kFloat, {overwritten});
  std::copy_n(output, overwritten, residual.data<float>());

  // Threads take batches of their own, which stay in their caches, where there are tiles enough
  // to repay each one's reading the whole filter. Otherwise they divide the filter.
  constexpr int64_t kBatchTiles = 24;
  const int64_t tiles = TileCount(window, tile_size_);
  const int64_t batches = tiles / (kBatchTiles * pool.size()) * pool.size();
  if (batches == 0) convolution.Compute(0, tiles, pool);
  pool.ForEachTask(batches, [&](int64_t batch, int /*thread*/) {
    const int64_t first = tiles * batch / batches;
    convolution.Compute(first, tiles * (batch + 1) / batches - first, pool);
  });
  if (convolution.is_finite()) return true;
  std::copy_n(residual.data<float>(), overwritten, output);
  return false;
}

}  // namespace thaw::impl
