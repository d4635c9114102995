// The tuned float32 depthwise convolution, with the channels last. Callers check the shapes.
#ifndef THAW_KERNELS_PRODUCT_FLOAT_DEPTHWISE_H_
#define THAW_KERNELS_PRODUCT_FLOAT_DEPTHWISE_H_

#include "kernels/product/window.h"
#include "kernels/simd/epilogue.h"

namespace thaw::impl {

// `filter` is [height, width, `output_channels`], which are a multiple of the input's.
void ConvolveFloatsDepthwise(const Tensor& input, const float* filter, int64_t output_channels,
                             const Window& window, const Epilogue& epilogue, float* output,
                             ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_FLOAT_DEPTHWISE_H_
