// A BlockLSTM without peepholes or a clip, as a cuDNN network of one layer.
#ifndef THAW_KERNELS_CUDA_RNN_LSTM_ON_CUDNN_H_
#define THAW_KERNELS_CUDA_RNN_LSTM_ON_CUDNN_H_

#include "kernels/cuda/device/gpu.h"
#include "kernels/rnn/lstm.h"

namespace thaw::impl::gpu {

// The opaque buffer for a cell's weights and bias, which have passed the op's checks.
Tensor OpaqueLstmBuffer(Gpu& gpu, const LstmCell& cell, const Tensor& weights, const Tensor& bias);

// Of the outputs only `h` is right, and `cs` from the last live step on.
void RunLstmOnCudnn(KernelContext& context, const LstmCall& call, const Tensor& params);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RNN_LSTM_ON_CUDNN_H_
