// Float32 convolutions with fewer multiplications: a quarter or four ninths of them for a 3x3
// filter, and half or somewhat more for others that are wide.
//
// The transforms would spread an infinity or a NaN over its whole tile, so where there is one
// these convolutions return false, and the output is to be computed again in another way.
// A residual that lies in the output is then as it was.
#ifndef THAW_KERNELS_PRODUCT_WINOGRAD_H_
#define THAW_KERNELS_PRODUCT_WINOGRAD_H_

#include <optional>
#include <vector>

#include "kernels/product/window.h"
#include "kernels/simd/gemm.h"
#include "kernels/simd/winograd_transforms.h"

namespace thaw::impl {

class WinogradFilter {
 public:
  // The fastest tile, or none where a direct convolution is faster, or the only way.
  // A filter that is not constant has to repay its transform in one use.
  static std::optional<WinogradTile> BestTile(const Shape& filter, const Window& window,
                                              const Epilogue& epilogue, bool is_constant);

  WinogradFilter(const Tensor& filter, WinogradTile tile, ThreadPool& pool);

  bool Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue, float* output,
                ThreadPool& pool) const;

 private:
  WinogradTile tile_;
  std::vector<PackedMatrix> matrices_;  // One for each input of a tile.
};

// For a large filter over few pixels, which is better transformed as it is read from memory.
bool SuitsFewTiles(const Shape& filter, const Window& window, const Epilogue& epilogue);
// `filter` has a row for each tap and input channel.
bool ConvolveFewTiles(const PackedMatrix& filter, const Tensor& input, const Window& window,
                      const Epilogue& epilogue, float* output, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_WINOGRAD_H_
