// The recurrent part of DnnApi.
#ifndef THAW_KERNELS_CUDA_DRIVER_DNN_RNN_H_
#define THAW_KERNELS_CUDA_DRIVER_DNN_RNN_H_

#include "kernels/cuda/driver/dnn_types.h"

namespace thaw::impl::gpu {

using DnnRnn = struct OpaqueDnnRnn*;
using DnnSequences = struct OpaqueDnnSequences*;
using DnnDropout = struct OpaqueDnnDropout*;
using DnnSeed = unsigned long long;  // NOLINT(google-runtime-int): as the library spells it.

// NOLINTBEGIN(performance-enum-size): the library's enums are ints.
enum class DnnRnnAlgorithm : int { kStandard = 0 };
enum class DnnCell : int { kRelu = 0, kTanh = 1, kLstm = 2, kGru = 3 };
enum class DnnBiases : int { kBoth = 2 };
enum class DnnDirections : int { kOne = 0, kTwo = 1 };
enum class DnnRnnInput : int { kLinear = 0, kSkip = 1 };
enum class DnnSequenceLayout : int { kTimeMajorPadded = 0, kBatchMajorPadded = 2 };
enum class DnnPurpose : int { kInference = 0, kTraining = 1 };
enum class DnnWeightGradients : int { kAdd = 0 };
// NOLINTEND(performance-enum-size)

inline constexpr uint32_t kDnnPaddedIo = 1;
inline constexpr int64_t kDnnMostSteps = 65535;

#define THAW_DNN_RNN_CALLS(X)                                                                      \
  X(CreateDropoutDescriptor, DnnDropout*)                                                          \
  X(DestroyDropoutDescriptor, DnnDropout)                                                          \
  X(DropoutGetStatesSize, DnnHandle, size_t*)                                                      \
  X(SetDropoutDescriptor, DnnDropout, DnnHandle, float rate, void* states, size_t, DnnSeed)        \
  X(CreateRNNDescriptor, DnnRnn*)                                                                  \
  X(DestroyRNNDescriptor, DnnRnn)                                                                  \
  X(SetRNNDescriptor_v8, DnnRnn, DnnRnnAlgorithm, DnnCell, DnnBiases, DnnDirections, DnnRnnInput,  \
    DnnType data, DnnType compute, DnnMath, int32_t inputs, int32_t units, int32_t hidden,         \
    int32_t layers, DnnDropout, uint32_t flags)                                                    \
  X(CreateRNNDataDescriptor, DnnSequences*)                                                        \
  X(DestroyRNNDataDescriptor, DnnSequences)                                                        \
  X(SetRNNDataDescriptor, DnnSequences, DnnType, DnnSequenceLayout, int steps, int batch,          \
    int width, const int* lengths, void* padding)                                                  \
  X(GetTensorNdDescriptor, DnnTensor, int most, DnnType*, int* rank, int* sizes, int* strides)     \
  X(GetRNNWeightSpaceSize, DnnHandle, DnnRnn, size_t*)                                             \
  X(GetRNNWeightParams, DnnHandle, DnnRnn, int32_t cell, size_t, const void* weights,              \
    int32_t part, DnnTensor, void** matrix, DnnTensor, void** bias)                                \
  X(GetRNNTempSpaceSizes, DnnHandle, DnnRnn, DnnPurpose, DnnSequences x, size_t* workspace,        \
    size_t* reserve)                                                                               \
  X(RNNForward, DnnHandle, DnnRnn, DnnPurpose, const int32_t* lengths, DnnSequences,               \
    const void* x, DnnSequences, void* y, DnnTensor, const void* hx, void* hy, DnnTensor,          \
    const void* cx, void* cy, size_t, const void* weights, size_t, void* workspace, size_t,        \
    void* reserve)                                                                                 \
  X(RNNBackwardData_v8, DnnHandle, DnnRnn, const int32_t* lengths, DnnSequences, const void* y,    \
    const void* dy, DnnSequences, void* dx, DnnTensor, const void* hx, const void* dhy, void* dhx, \
    DnnTensor, const void* cx, const void* dcy, void* dcx, size_t, const void* weights, size_t,    \
    void* workspace, size_t, void* reserve)                                                        \
  X(RNNBackwardWeights_v8, DnnHandle, DnnRnn, DnnWeightGradients, const int32_t* lengths,          \
    DnnSequences, const void* x, DnnTensor, const void* hx, DnnSequences, const void* y, size_t,   \
    void* d_weights, size_t, void* workspace, size_t, void* reserve)

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DRIVER_DNN_RNN_H_
