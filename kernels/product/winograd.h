// 3x3 float32 convolutions with a quarter, or four ninths, of the multiplications.
#ifndef THAW_KERNELS_PRODUCT_WINOGRAD_H_
#define THAW_KERNELS_PRODUCT_WINOGRAD_H_

#include <vector>

#include "kernels/product/window.h"
#include "kernels/simd/gemm.h"

namespace thaw::impl {

class WinogradFilter {
 public:
  // The fastest size of tile, or zero where a direct convolution is faster, or the only way.
  // A filter that is not constant has to repay its transform in one use.
  static int BestTileSize(const Shape& filter, const Window& window, const Epilogue& epilogue,
                          bool is_constant);

  WinogradFilter(const Tensor& filter, int tile_size, ThreadPool& pool);

  // The transforms would spread an infinity or a NaN over its whole tile, so where there
  // is one this returns false, and the output is to be computed again in another way.
  // A residual that lies in the output is then as it was.
  bool Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue, float* output,
                ThreadPool& pool) const;

 private:
  int tile_size_;
  std::vector<PackedMatrix> matrices_;  // One for each input of a tile.
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_WINOGRAD_H_
