// The part of DnnApi for pooling and batch norm.
#ifndef THAW_KERNELS_CUDA_DRIVER_DNN_LAYERS_H_
#define THAW_KERNELS_CUDA_DRIVER_DNN_LAYERS_H_

#include "kernels/cuda/driver/dnn_types.h"

namespace thaw::impl::gpu {

using DnnPooling = struct OpaqueDnnPooling*;

// NOLINTBEGIN(performance-enum-size): the library's enums are ints.
enum class DnnPoolingMode : int { kMax = 0, kAverageWithoutPadding = 2 };
enum class DnnNans : int { kPropagate = 1 };
// The faster "persistent" mode may overflow.
enum class DnnNormMode : int { kSpatial = 1 };
// NOLINTEND(performance-enum-size)

#define THAW_DNN_POOLING_CALLS(X)                                                            \
  X(CreatePoolingDescriptor, DnnPooling*)                                                    \
  X(DestroyPoolingDescriptor, DnnPooling)                                                    \
  X(SetPoolingNdDescriptor, DnnPooling, DnnPoolingMode, DnnNans, int rank, const int* sizes, \
    const int* pads, const int* strides)                                                     \
  X(PoolingForward, DnnHandle, DnnPooling, const void* alpha, DnnTensor, const void* x,      \
    const void* beta, DnnTensor, void* y)                                                    \
  X(PoolingBackward, DnnHandle, DnnPooling, const void* alpha, DnnTensor, const void* y,     \
    DnnTensor, const void* dy, DnnTensor, const void* x, const void* beta, DnnTensor, void* dx)

#define THAW_DNN_BATCH_NORM_CALLS(X)                                                               \
  X(DeriveBNTensorDescriptor, DnnTensor vectors, DnnTensor x, DnnNormMode)                         \
  X(BatchNormalizationForwardInference, DnnHandle, DnnNormMode, const void* alpha,                 \
    const void* beta, DnnTensor, const void* x, DnnTensor, void* y, DnnTensor vectors,             \
    const void* scale, const void* offset, const void* mean, const void* variance, double epsilon) \
  X(BatchNormalizationForwardTraining, DnnHandle, DnnNormMode, const void* alpha,                  \
    const void* beta, DnnTensor, const void* x, DnnTensor, void* y, DnnTensor vectors,             \
    const void* scale, const void* offset, double new_share, void* running_mean,                   \
    void* running_variance, double epsilon, void* mean, void* inverse_deviation)                   \
  X(BatchNormalizationBackward, DnnHandle, DnnNormMode, const void* alpha, const void* beta,       \
    const void* vector_alpha, const void* vector_beta, DnnTensor, const void* x, DnnTensor,        \
    const void* dy, DnnTensor, void* dx, DnnTensor vectors, const void* scale, void* d_scale,      \
    void* d_offset, double epsilon, const void* mean, const void* inverse_deviation)

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DRIVER_DNN_LAYERS_H_
