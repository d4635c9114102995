// Forward convolutions with the channels last, in any compute dtype. Callers check the shapes.
#ifndef THAW_KERNELS_PRODUCT_CONVOLVE_H_
#define THAW_KERNELS_PRODUCT_CONVOLVE_H_

#include "core/tensor.h"
#include "core/thread_pool.h"
#include "kernels/product/window.h"

namespace thaw::impl {

// In 2-D or 3-D. `filter` is [window..., input channels / groups, output channels].
// The padding is whatever `window` says, and may be negative.
Tensor Convolve(const Tensor& input, const Tensor& filter, const Window& window, ThreadPool& pool);

// In 2-D. `filter` is [height, width, input channels, multiplier].
Tensor ConvolveDepthwise(const Tensor& input, const Tensor& filter, const Window& window,
                         ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_CONVOLVE_H_
