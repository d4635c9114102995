// The descriptors of the stand-in for cuDNN's recurrent calls.
#ifndef THAW_KERNELS_CUDA_SIM_DNN_RNN_H_
#define THAW_KERNELS_CUDA_SIM_DNN_RNN_H_

#include <vector>

#include "kernels/cuda/sim/dnn.h"
#include "kernels/cuda/sim/host_rnn.h"

namespace thaw::impl::gpu {

struct OpaqueDnnDropout {
  bool is_set = false;
  float rate = 0;
  uint64_t* state = nullptr;  // On the GPU.
  DnnDropout real = nullptr;
};

struct OpaqueDnnRnn {
  size_t weight_bytes() const { return network.weight_count * sim::BytesOf(type); }

  sim::HostNetwork network;  // Has no layers until it is set.
  DnnType type = DnnType::kFloat;
  DnnType compute = DnnType::kFloat;
  DnnDropout dropout = nullptr;  // As in cuDNN, it is not copied.
  bool allows_padding = false;
  DnnRnn real = nullptr;
};

struct OpaqueDnnSequences {
  int64_t rows() const { return steps * std::ssize(lengths); }

  DnnType type = DnnType::kFloat;
  DnnSequenceLayout layout = DnnSequenceLayout::kTimeMajorPadded;
  int64_t steps = 0;  // Zero until it is set.
  int64_t width = 0;
  std::vector<int> lengths;
  DnnSequences real = nullptr;
};

namespace sim {

// Those of the calls that queue work.
void GetRNNTempSpaceSizes(DnnHandle handle, DnnRnn rnn, DnnPurpose purpose, DnnSequences x,
                          size_t* workspace, size_t* reserve);
void RNNForward(DnnHandle handle, DnnRnn rnn, DnnPurpose purpose, const int32_t* lengths,
                DnnSequences x_shape, const void* x, DnnSequences y_shape, void* y,
                DnnTensor h_shape, const void* hx, void* hy, DnnTensor c_shape, const void* cx,
                void* cy, size_t weight_bytes, const void* weights, size_t workspace_bytes,
                void* workspace, size_t reserve_bytes, void* reserve);
// NOLINTBEGIN(readability-identifier-naming)
void RNNBackwardData_v8(DnnHandle handle, DnnRnn rnn, const int32_t* lengths, DnnSequences y_shape,
                        const void* y, const void* dy, DnnSequences x_shape, void* dx,
                        DnnTensor h_shape, const void* hx, const void* dhy, void* dhx,
                        DnnTensor c_shape, const void* cx, const void* dcy, void* dcx,
                        size_t weight_bytes, const void* weights, size_t workspace_bytes,
                        void* workspace, size_t reserve_bytes, void* reserve);
void RNNBackwardWeights_v8(DnnHandle handle, DnnRnn rnn, DnnWeightGradients mode,
                           const int32_t* lengths, DnnSequences x_shape, const void* x,
                           DnnTensor h_shape, const void* hx, DnnSequences y_shape, const void* y,
                           size_t weight_bytes, void* d_weights, size_t workspace_bytes,
                           void* workspace, size_t reserve_bytes, void* reserve);
// NOLINTEND(readability-identifier-naming)

}  // namespace sim
}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_SIM_DNN_RNN_H_
