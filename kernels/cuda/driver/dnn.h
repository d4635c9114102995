// The calls that thaw makes to cuDNN, spelled so that no CUDA toolkit is needed to compile them.
// hardware/dnn_abi.h holds every value and signature against the real headers.
#ifndef THAW_KERNELS_CUDA_DRIVER_DNN_H_
#define THAW_KERNELS_CUDA_DRIVER_DNN_H_

#include "kernels/cuda/driver/dnn_convolution.h"  // IWYU pragma: export
#include "kernels/cuda/driver/dnn_layers.h"       // IWYU pragma: export
#include "kernels/cuda/driver/dnn_rnn.h"          // IWYU pragma: export
#include "kernels/cuda/driver/dnn_types.h"        // IWYU pragma: export

namespace thaw::impl::gpu {

// Each list has X(name without "cudnn", parameters...), for calls that return a DnnStatus.
#define THAW_DNN_TENSOR_CALLS(X)        \
  X(CreateTensorDescriptor, DnnTensor*) \
  X(DestroyTensorDescriptor, DnnTensor) \
  X(SetTensorNdDescriptor, DnnTensor, DnnType, int rank, const int* sizes, const int* strides)

#define THAW_DNN_CALLS(X)       \
  THAW_DNN_TENSOR_CALLS(X)      \
  THAW_DNN_CONVOLUTION_CALLS(X) \
  THAW_DNN_POOLING_CALLS(X) THAW_DNN_BATCH_NORM_CALLS(X) THAW_DNN_RNN_CALLS(X)

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
struct DnnApi {
#define THAW_DECLARE(name, ...) DnnStatus (*name)(__VA_ARGS__);
  THAW_DNN_CALLS(THAW_DECLARE)
#undef THAW_DECLARE
  const char* (*GetErrorString)(DnnStatus);
  // Why this thread's last call failed. Reading clears it.
  void (*GetLastErrorString)(char* text, size_t capacity);
};
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DRIVER_DNN_H_
