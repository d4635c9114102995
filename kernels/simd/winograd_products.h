// The products of a few 4x4 tiles with a 3x3 filter that is transformed in registers as it is read.
// A filter that was transformed beforehand is four times the size, and few tiles wait for memory.
#ifndef THAW_KERNELS_SIMD_WINOGRAD_PRODUCTS_H_
#define THAW_KERNELS_SIMD_WINOGRAD_PRODUCTS_H_

#include <cstdint>

#include "kernels/simd/gemm.h"

namespace thaw::impl {

struct FewTiles {
  static constexpr int64_t kGroup = 4;   // Their sums fill 24 registers.
  static constexpr int64_t kDepth = 64;  // Input channels in a block.

  int64_t count;        // A multiple of kGroup.
  const float* inputs;  // Transformed: [block, count, 36, kDepth].
  float* products;      // For each tile, [36, columns of the filter].
  int64_t product_stride;
};

// `filter` is [9 * input channels, output channels], both multiples of kDepth.
void MultiplyFewTiles(const FewTiles& tiles, const PackedMatrix& filter, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_WINOGRAD_PRODUCTS_H_
