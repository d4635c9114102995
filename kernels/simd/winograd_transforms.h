// Winograd's transforms for filters of three taps, with the channels last.
//
// Along an axis, n outputs depend on n + 2 inputs. Once those and the filter are transformed,
// a tile needs one product for each of its inputs, not three or nine for each of its outputs.
#ifndef THAW_KERNELS_SIMD_WINOGRAD_TRANSFORMS_H_
#define THAW_KERNELS_SIMD_WINOGRAD_TRANSFORMS_H_

#include <cstdint>
#include <vector>

#include "kernels/simd/gemm.h"

namespace thaw::impl {

// Tiles of four interpolate at zero, at infinity, and at these and their negatives,
// which lose fewer digits than the usual 1 and 2.
inline constexpr float kNearPoint = 0.625F;
inline constexpr float kFarPoint = 1.5F;

// In outputs. A line is transformed along the width alone.
enum class WinogradTile : uint8_t { kTwoByTwo, kFourByFour, kLineOfFour };

constexpr int TileWidth(WinogradTile tile) { return tile == WinogradTile::kTwoByTwo ? 2 : 4; }
constexpr int TileHeight(WinogradTile tile) {
  return tile == WinogradTile::kLineOfFour ? 1 : TileWidth(tile);
}
constexpr int TileInputs(WinogradTile tile) {
  return (TileWidth(tile) + 2) * (tile == WinogradTile::kLineOfFour ? 1 : TileHeight(tile) + 2);
}

// The matrix that transforms a filter: a row for each input of the tile, a column for each tap.
const std::vector<float>& WinogradFilterTransform(WinogradTile tile);

// `pixels` points to each input of the tile, row by row. Results lie `stride` apart.
void TransformInputTile(WinogradTile tile, const float* const* pixels, int64_t channels, float* to,
                        int64_t stride);

// The transpose of the output transform of kFourByFour. `pixels` points to each of the 16
// outputs' gradients, and the results are those of the 36 products.
void TransformGradientTile(const float* const* pixels, int64_t channels, float* to, int64_t stride);

// The part of a tile that lies inside the image.
struct OutputTile {
  int64_t rows;
  int64_t columns;
  int64_t channels;
  int64_t image_width;
  GemmOutput first_pixel;  // Its activation has no curve.
};

// `products` lie `stride` apart. Returns false where any result is not finite.
bool TransformOutputTile(WinogradTile tile, const float* products, int64_t stride,
                         const OutputTile& target);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_WINOGRAD_TRANSFORMS_H_
