// The windows of a convolution as the rows of a matrix, for any dtype.
#ifndef THAW_KERNELS_PRODUCT_PATCHES_H_
#define THAW_KERNELS_PRODUCT_PATCHES_H_

#include <array>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "kernels/product/window.h"

namespace thaw::impl {

// Offsets and strides are in elements of `image`, and mean what they do in PatchMatrix.
struct Patches {
  // Each row takes the first `channels` of each tap. The output must not be empty.
  Patches(const Tensor& input, const Window& window, int64_t channels, ThreadPool& pool);

  // The input, or a copy with its padding written out, so that no window needs a bounds check.
  Tensor image;
  std::array<int64_t, 4> grid;
  std::array<int64_t, 4> grid_strides;
  absl::InlinedVector<int64_t, 32> run_offsets;
  int64_t run_length;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_PATCHES_H_
