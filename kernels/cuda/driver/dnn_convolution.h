// The convolution part of DnnApi.
#ifndef THAW_KERNELS_CUDA_DRIVER_DNN_CONVOLUTION_H_
#define THAW_KERNELS_CUDA_DRIVER_DNN_CONVOLUTION_H_

#include "kernels/cuda/driver/dnn_types.h"

namespace thaw::impl::gpu {

using DnnFilter = struct OpaqueDnnFilter*;
using DnnConvolution = struct OpaqueDnnConvolution*;

// NOLINTBEGIN(performance-enum-size): the library's enums are ints.
enum class DnnFormat : int { kChannelsFirst = 0, kChannelsLast = 1 };
enum class DnnConvolutionMode : int { kCrossCorrelation = 1 };
enum class DnnDeterminism : int { kNo = 0, kYes = 1 };
enum class DnnForwardAlgorithm : int {
  kImplicitGemm = 0,
  kPrecomputedGemm = 1,
  kFft = 4,
  kTiledFft = 5,
  kUnfusedWinograd = 7,
};
enum class DnnDataAlgorithm : int {
  kAtomic = 0,
  kGemm = 1,
  kFft = 2,
  kTiledFft = 3,
  kUnfusedWinograd = 5,
};
enum class DnnFilterAlgorithm : int {
  kAtomic = 0,
  kGemm = 1,
  kFft = 2,
  kUnfusedWinograd = 5,
  kTiledFft = 6,
};
// NOLINTEND(performance-enum-size)

template <typename Algorithm>
struct DnnCandidate {
  Algorithm algorithm;
  DnnStatus status;
  float time;
  size_t memory;
  DnnDeterminism determinism;
  DnnMath math;
  int reserved[3];
};

#define THAW_DNN_CONVOLUTION_CALLS(X)                                                              \
  X(CreateFilterDescriptor, DnnFilter*)                                                            \
  X(DestroyFilterDescriptor, DnnFilter)                                                            \
  X(SetFilterNdDescriptor, DnnFilter, DnnType, DnnFormat, int rank, const int* sizes)              \
  X(CreateConvolutionDescriptor, DnnConvolution*)                                                  \
  X(DestroyConvolutionDescriptor, DnnConvolution)                                                  \
  X(SetConvolutionNdDescriptor, DnnConvolution, int rank, const int* pads, const int* strides,     \
    const int* dilations, DnnConvolutionMode, DnnType compute)                                     \
  X(SetConvolutionGroupCount, DnnConvolution, int)                                                 \
  X(SetConvolutionMathType, DnnConvolution, DnnMath)                                               \
  X(GetConvolutionNdForwardOutputDim, DnnConvolution, DnnTensor, DnnFilter, int rank, int* sizes)  \
  X(GetConvolutionForwardAlgorithm_v7, DnnHandle, DnnTensor x, DnnFilter, DnnConvolution,          \
    DnnTensor y, int most, int* count, DnnCandidate<DnnForwardAlgorithm>*)                         \
  X(GetConvolutionBackwardDataAlgorithm_v7, DnnHandle, DnnFilter, DnnTensor y, DnnConvolution,     \
    DnnTensor x, int most, int* count, DnnCandidate<DnnDataAlgorithm>*)                            \
  X(GetConvolutionBackwardFilterAlgorithm_v7, DnnHandle, DnnTensor x, DnnTensor y, DnnConvolution, \
    DnnFilter, int most, int* count, DnnCandidate<DnnFilterAlgorithm>*)                            \
  X(GetConvolutionForwardWorkspaceSize, DnnHandle, DnnTensor x, DnnFilter, DnnConvolution,         \
    DnnTensor y, DnnForwardAlgorithm, size_t*)                                                     \
  X(GetConvolutionBackwardDataWorkspaceSize, DnnHandle, DnnFilter, DnnTensor y, DnnConvolution,    \
    DnnTensor x, DnnDataAlgorithm, size_t*)                                                        \
  X(GetConvolutionBackwardFilterWorkspaceSize, DnnHandle, DnnTensor x, DnnTensor y,                \
    DnnConvolution, DnnFilter, DnnFilterAlgorithm, size_t*)                                        \
  X(ConvolutionForward, DnnHandle, const void* alpha, DnnTensor, const void* x, DnnFilter,         \
    const void* w, DnnConvolution, DnnForwardAlgorithm, void* workspace, size_t, const void* beta, \
    DnnTensor, void* y)                                                                            \
  X(ConvolutionBackwardData, DnnHandle, const void* alpha, DnnFilter, const void* w, DnnTensor,    \
    const void* dy, DnnConvolution, DnnDataAlgorithm, void* workspace, size_t, const void* beta,   \
    DnnTensor, void* dx)                                                                           \
  X(ConvolutionBackwardFilter, DnnHandle, const void* alpha, DnnTensor, const void* x, DnnTensor,  \
    const void* dy, DnnConvolution, DnnFilterAlgorithm, void* workspace, size_t, const void* beta, \
    DnnFilter, void* dw)

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DRIVER_DNN_CONVOLUTION_H_
