// The gradients of a 2-D or 3-D convolution with the channels last. Callers check the shapes.
//
// A filter is [window..., input channels / groups, output channels], `window` is the forward
// one, and `grads` has the shape of the forward result. No tensor may be empty.
#ifndef THAW_KERNELS_NN_CONVOLVE_BACKWARD_H_
#define THAW_KERNELS_NN_CONVOLVE_BACKWARD_H_

#include "core/tensor.h"
#include "kernels/product/window.h"

namespace thaw::impl {

// Also known as transposed convolution. For float, double and int32.
Tensor ConvolutionInputGradient(const Tensor& filter, const Tensor& grads, const Window& window,
                                ThreadPool& pool);

// For float and double.
Tensor ConvolutionFilterGradient(const Tensor& input, const Shape& filter_shape,
                                 const Tensor& grads, const Window& window, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_NN_CONVOLVE_BACKWARD_H_
