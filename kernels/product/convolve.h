// Forward convolutions with the channels last, in any compute dtype. Callers check the shapes.
#ifndef THAW_KERNELS_PRODUCT_CONVOLVE_H_
#define THAW_KERNELS_PRODUCT_CONVOLVE_H_

#include "core/tensor.h"
#include "core/thread_pool.h"
#include "kernels/product/window.h"
#include "kernels/simd/epilogue.h"

namespace thaw::impl {

// In 2-D or 3-D. `filter` is [window..., input channels / groups, output channels].
// The padding is whatever `window` says, and may be negative.
Tensor Convolve(const Tensor& input, const Tensor& filter, const Window& window, ThreadPool& pool);

// As Convolve, into an `output` that has elements, from an `input` that has some.
// Only float32 can have an epilogue.
void ConvolveInto(const Tensor& input, const Tensor& filter, const Window& window,
                  const Epilogue& epilogue, Tensor& output, ThreadPool& pool);

// Where the input or the output is empty, does what little there is to do, and returns true.
bool FinishEmptyConvolution(const Tensor& input, const Epilogue& epilogue, Tensor& output);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_CONVOLVE_H_
