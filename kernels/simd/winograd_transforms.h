// Winograd's transforms for 3x3 filters, with the channels last.
//
// A tile of `size` x `size` outputs, where `size` is 2 or 4, depends on (size + 2)^2 inputs. Once
// those and the filter are transformed, the tile needs one product for each of them, not nine for
// each output.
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

// The (size + 2)^2 x 9 matrix that transforms the taps of a filter.
std::vector<float> WinogradFilterTransform(int size);

// `pixels` points to each input of the tile, row by row. Results lie `stride` apart.
void TransformInputTile(int size, const float* const* pixels, int64_t channels, float* to,
                        int64_t stride);

// The part of a tile that lies inside the image.
struct OutputTile {
  int64_t rows;
  int64_t columns;
  int64_t channels;
  int64_t image_width;
  GemmOutput first_pixel;  // Its activation has no curve.
};

// `products` lie `stride` apart. Returns false where any result is not finite.
bool TransformOutputTile(int size, const float* products, int64_t stride, const OutputTile& tile);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_WINOGRAD_TRANSFORMS_H_
