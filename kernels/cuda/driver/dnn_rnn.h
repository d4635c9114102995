// The recurrent part of DnnApi.
#ifndef THAW_KERNELS_CUDA_DRIVER_DNN_RNN_H_
#define THAW_KERNELS_CUDA_DRIVER_DNN_RNN_H_

#include "kernels/cuda/driver/dnn_types.h"

#define THAW_DNN_RNN_CALLS(X)

#endif  // THAW_KERNELS_CUDA_DRIVER_DNN_RNN_H_
