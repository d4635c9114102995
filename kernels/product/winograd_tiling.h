// The outputs of a 2-D convolution, cut into Winograd's tiles.
#ifndef THAW_KERNELS_PRODUCT_WINOGRAD_TILING_H_
#define THAW_KERNELS_PRODUCT_WINOGRAD_TILING_H_

#include "kernels/product/window.h"
#include "kernels/simd/winograd_transforms.h"

namespace thaw::impl {

// A spare cache line keeps the rows of a matrix from falling into the same cache sets.
inline constexpr int64_t kTileSkew = kAlignment / sizeof(float);

// Whether square tiles can serve a window, and have channels enough to repay their transforms.
bool SuitsSquareTiles(const Shape& filter, const Window& window);
int64_t TileCount(const Window& window, WinogradTile tile);
// A line of outputs takes each row of its filter in pieces of three taps, as if they were channels.
inline int64_t PiecesOfRow(int64_t taps) { return (taps + 2) / 3; }

// Tiles are numbered through the whole batch. Transformed values lie `stride` apart.
class WinogradTiling {
 public:
  WinogradTiling(const Window& window, WinogradTile tile, int64_t output_channels);

  WinogradTile tile() const { return tile_; }
  int64_t count() const { return TileCount(window_, tile_); }

  // Of each channel, and for a line, of each piece of the filter.
  void ReadInputs(const float* input, int64_t index, float* to, int64_t stride) const;
  // Of a square, and only of `channels` channels, which start at `input`.
  void ReadChannels(const float* input, int64_t channels, int64_t index, float* to,
                    int64_t stride) const;
  void ReadGradients(const float* grads, int64_t index, float* to, int64_t stride) const;
  // Returns false where a result is not finite.
  bool WriteOutputs(const float* products, int64_t stride, int64_t index,
                    const GemmOutput& output) const;

 private:
  // The first output of a tile.
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Corner CornerOf(int64_t index) const;
  // Points to `count` inputs under one row of taps, from tap `first` on.
  void FindInputs(const float* input, const Corner& corner, int64_t row, int64_t first, int count,
                  const float** pixels) const;

  const Window& window_;
  WinogradTile tile_;
  int64_t output_channels_;
  Tensor zeros_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_WINOGRAD_TILING_H_
