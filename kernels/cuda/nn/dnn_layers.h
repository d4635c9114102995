// Pooling and batch norm through cuDNN. Each function gives false where cuDNN cannot give the
// CPU's answer, and thaw's own kernel must run. They throw StatusError.
#ifndef THAW_KERNELS_CUDA_NN_DNN_LAYERS_H_
#define THAW_KERNELS_CUDA_NN_DNN_LAYERS_H_

#include "kernels/cuda/device/gpu.h"
#include "kernels/nn/normalization.h"
#include "kernels/product/window.h"

namespace thaw::impl::gpu {

// kMax may give the lowest finite number for a window of -infinity. Its gradient is not here, as
// cuDNN does not say which of several equal elements gets it.
enum class DnnPoolingTask : uint8_t { kMax, kAverage, kAverageGradient };

bool PoolWithDnn(Gpu& gpu, DnnPoolingTask task, const Window& window, bool channels_first,
                 const Tensor& operand, Tensor& result);

// For inputs that have been checked. They set y and, in training, the four vectors;
// or the three gradients.
bool BatchNormWithDnn(KernelContext& context, const ChannelSizes& sizes);
bool BatchNormGradientWithDnn(KernelContext& context, const ChannelSizes& sizes);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_NN_DNN_LAYERS_H_
