// Holds driver/dnn.h against cuDNN's headers. Where those are missing, the module is built
// without this proof, and works the same.
#ifndef THAW_KERNELS_CUDA_HARDWARE_DNN_ABI_H_
#define THAW_KERNELS_CUDA_HARDWARE_DNN_ABI_H_

#if __has_include(<cudnn.h>)
#include <cudnn.h>
#endif

#if CUDNN_MAJOR == 9
#include <cstddef>

#include "kernels/cuda/driver/dnn.h"
#include "kernels/cuda/hardware/abi.h"

namespace thaw::impl::gpu {

THAW_SAME_HANDLE(DnnHandle, cudnnHandle_t);
THAW_SAME_HANDLE(DnnTensor, cudnnTensorDescriptor_t);
THAW_SAME_TYPE(DnnStatus, cudnnStatus_t);
THAW_SAME_VALUE(DnnStatus::kSuccess, CUDNN_STATUS_SUCCESS);
THAW_SAME_VALUE(DnnStatus::kBadParam, CUDNN_STATUS_BAD_PARAM);
THAW_SAME_VALUE(DnnStatus::kNotSupported, CUDNN_STATUS_NOT_SUPPORTED);
THAW_SAME_VALUE(DnnStatus::kInternalError, CUDNN_STATUS_INTERNAL_ERROR);
THAW_SAME_VALUE(DnnStatus::kHostAllocationFailed,
                CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED);
THAW_SAME_VALUE(DnnStatus::kDeviceAllocationFailed,
                CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
THAW_SAME_VALUE(DnnStatus::kExecutionFailed, CUDNN_STATUS_EXECUTION_FAILED);
THAW_SAME_TYPE(DnnType, cudnnDataType_t);
THAW_SAME_VALUE(DnnType::kFloat, CUDNN_DATA_FLOAT);
THAW_SAME_VALUE(DnnType::kDouble, CUDNN_DATA_DOUBLE);
THAW_SAME_VALUE(DnnType::kHalf, CUDNN_DATA_HALF);
THAW_SAME_VALUE(DnnType::kBfloat16, CUDNN_DATA_BFLOAT16);
THAW_SAME_TYPE(DnnMath, cudnnMathType_t);
THAW_SAME_VALUE(DnnMath::kDefault, CUDNN_DEFAULT_MATH);
THAW_SAME_VALUE(DnnMath::kTensorOp, CUDNN_TENSOR_OP_MATH);
THAW_SAME_VALUE(DnnMath::kFma, CUDNN_FMA_MATH);

THAW_SAME_HANDLE(DnnFilter, cudnnFilterDescriptor_t);
THAW_SAME_HANDLE(DnnConvolution, cudnnConvolutionDescriptor_t);
THAW_SAME_TYPE(DnnFormat, cudnnTensorFormat_t);
THAW_SAME_VALUE(DnnFormat::kChannelsFirst, CUDNN_TENSOR_NCHW);
THAW_SAME_VALUE(DnnFormat::kChannelsLast, CUDNN_TENSOR_NHWC);
THAW_SAME_TYPE(DnnConvolutionMode, cudnnConvolutionMode_t);
THAW_SAME_VALUE(DnnConvolutionMode::kCrossCorrelation, CUDNN_CROSS_CORRELATION);
THAW_SAME_TYPE(DnnDeterminism, cudnnDeterminism_t);
THAW_SAME_VALUE(DnnDeterminism::kNo, CUDNN_NON_DETERMINISTIC);
THAW_SAME_VALUE(DnnDeterminism::kYes, CUDNN_DETERMINISTIC);
THAW_SAME_TYPE(DnnForwardAlgorithm, cudnnConvolutionFwdAlgo_t);
THAW_SAME_VALUE(DnnForwardAlgorithm::kImplicitGemm, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM);
THAW_SAME_VALUE(DnnForwardAlgorithm::kPrecomputedGemm,
                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM);
THAW_SAME_VALUE(DnnForwardAlgorithm::kFft, CUDNN_CONVOLUTION_FWD_ALGO_FFT);
THAW_SAME_VALUE(DnnForwardAlgorithm::kTiledFft, CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING);
THAW_SAME_VALUE(DnnForwardAlgorithm::kUnfusedWinograd,
                CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED);
THAW_SAME_TYPE(DnnDataAlgorithm, cudnnConvolutionBwdDataAlgo_t);
THAW_SAME_VALUE(DnnDataAlgorithm::kAtomic, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0);
THAW_SAME_VALUE(DnnDataAlgorithm::kGemm, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1);
THAW_SAME_VALUE(DnnDataAlgorithm::kFft, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT);
THAW_SAME_VALUE(DnnDataAlgorithm::kTiledFft, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING);
THAW_SAME_VALUE(DnnDataAlgorithm::kUnfusedWinograd,
                CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED);
THAW_SAME_TYPE(DnnFilterAlgorithm, cudnnConvolutionBwdFilterAlgo_t);
THAW_SAME_VALUE(DnnFilterAlgorithm::kAtomic, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0);
THAW_SAME_VALUE(DnnFilterAlgorithm::kGemm, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1);
THAW_SAME_VALUE(DnnFilterAlgorithm::kFft, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT);
THAW_SAME_VALUE(DnnFilterAlgorithm::kTiledFft, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING);
THAW_SAME_VALUE(DnnFilterAlgorithm::kUnfusedWinograd,
                CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED);

template <typename Ours, typename Their = TheirType<Ours>>
inline constexpr bool kSameCandidateFields = offsetof(Ours, algorithm) == offsetof(Their, algo) &&
                                             offsetof(Ours, status) == offsetof(Their, status) &&
                                             offsetof(Ours, determinism) ==
                                                 offsetof(Their, determinism);
THAW_SAME_TYPE(DnnCandidate<DnnForwardAlgorithm>, cudnnConvolutionFwdAlgoPerf_t);
THAW_SAME_TYPE(DnnCandidate<DnnDataAlgorithm>, cudnnConvolutionBwdDataAlgoPerf_t);
THAW_SAME_TYPE(DnnCandidate<DnnFilterAlgorithm>, cudnnConvolutionBwdFilterAlgoPerf_t);
static_assert(kSameCandidateFields<DnnCandidate<DnnForwardAlgorithm>> &&
              kSameCandidateFields<DnnCandidate<DnnDataAlgorithm>> &&
              kSameCandidateFields<DnnCandidate<DnnFilterAlgorithm>>);

THAW_SAME_HANDLE(DnnPooling, cudnnPoolingDescriptor_t);
THAW_SAME_TYPE(DnnPoolingMode, cudnnPoolingMode_t);
THAW_SAME_VALUE(DnnPoolingMode::kMax, CUDNN_POOLING_MAX);
THAW_SAME_VALUE(DnnPoolingMode::kAverageWithoutPadding,
                CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING);
THAW_SAME_TYPE(DnnNans, cudnnNanPropagation_t);
THAW_SAME_VALUE(DnnNans::kPropagate, CUDNN_PROPAGATE_NAN);
THAW_SAME_TYPE(DnnNormMode, cudnnBatchNormMode_t);
THAW_SAME_VALUE(DnnNormMode::kSpatial, CUDNN_BATCHNORM_SPATIAL);

THAW_SAME_HANDLE(DnnRnn, cudnnRNNDescriptor_t);
THAW_SAME_HANDLE(DnnSequences, cudnnRNNDataDescriptor_t);
THAW_SAME_HANDLE(DnnDropout, cudnnDropoutDescriptor_t);
THAW_SAME_TYPE(DnnRnnAlgorithm, cudnnRNNAlgo_t);
THAW_SAME_VALUE(DnnRnnAlgorithm::kStandard, CUDNN_RNN_ALGO_STANDARD);
THAW_SAME_TYPE(DnnCell, cudnnRNNMode_t);
THAW_SAME_VALUE(DnnCell::kRelu, CUDNN_RNN_RELU);
THAW_SAME_VALUE(DnnCell::kTanh, CUDNN_RNN_TANH);
THAW_SAME_VALUE(DnnCell::kLstm, CUDNN_LSTM);
THAW_SAME_VALUE(DnnCell::kGru, CUDNN_GRU);
THAW_SAME_TYPE(DnnBiases, cudnnRNNBiasMode_t);
THAW_SAME_VALUE(DnnBiases::kBoth, CUDNN_RNN_DOUBLE_BIAS);
THAW_SAME_TYPE(DnnDirections, cudnnDirectionMode_t);
THAW_SAME_VALUE(DnnDirections::kOne, CUDNN_UNIDIRECTIONAL);
THAW_SAME_VALUE(DnnDirections::kTwo, CUDNN_BIDIRECTIONAL);
THAW_SAME_TYPE(DnnRnnInput, cudnnRNNInputMode_t);
THAW_SAME_VALUE(DnnRnnInput::kLinear, CUDNN_LINEAR_INPUT);
THAW_SAME_VALUE(DnnRnnInput::kSkip, CUDNN_SKIP_INPUT);
THAW_SAME_TYPE(DnnSequenceLayout, cudnnRNNDataLayout_t);
THAW_SAME_VALUE(DnnSequenceLayout::kTimeMajorPadded, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED);
THAW_SAME_VALUE(DnnSequenceLayout::kBatchMajorPadded, CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED);
THAW_SAME_TYPE(DnnPurpose, cudnnForwardMode_t);
THAW_SAME_VALUE(DnnPurpose::kInference, CUDNN_FWD_MODE_INFERENCE);
THAW_SAME_VALUE(DnnPurpose::kTraining, CUDNN_FWD_MODE_TRAINING);
THAW_SAME_TYPE(DnnWeightGradients, cudnnWgradMode_t);
THAW_SAME_VALUE(DnnWeightGradients::kAdd, CUDNN_WGRAD_MODE_ADD);
static_assert(kDnnPaddedIo == CUDNN_RNN_PADDED_IO_ENABLED);

// Every type must be matched above this line.
#define THAW_CHECK(name, ...) THAW_SAME_FUNCTION(DnnApi::name, cudnn##name);
THAW_DNN_CALLS(THAW_CHECK)
THAW_CHECK(GetErrorString)
THAW_CHECK(GetLastErrorString)
#undef THAW_CHECK

}  // namespace thaw::impl::gpu

#define THAW_CHECK_DNN_FUNCTION(ours, theirs) THAW_SAME_FUNCTION(ours, theirs)
#else
#define THAW_CHECK_DNN_FUNCTION(ours, theirs)
#endif

#endif  // THAW_KERNELS_CUDA_HARDWARE_DNN_ABI_H_
