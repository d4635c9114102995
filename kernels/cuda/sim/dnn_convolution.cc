// The stand-ins for cuDNN's convolution calls. They take only packed tensors of one layout, and
// refuse math that could use TF32.
#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "kernels/cuda/sim/dnn.h"
#include "kernels/cuda/sim/host_convolution.h"

namespace thaw::impl::gpu {

struct OpaqueDnnFilter {
  DnnType type = DnnType::kFloat;
  DnnFormat format = DnnFormat::kChannelsFirst;
  std::vector<int> sizes;
  DnnFilter real = nullptr;
};

struct OpaqueDnnConvolution {
  std::vector<int> pads;
  std::vector<int> strides;
  std::vector<int> dilations;
  DnnType compute = DnnType::kFloat;
  DnnMath math = DnnMath::kDefault;
  int groups = 1;
  DnnConvolution real = nullptr;
};

namespace sim {
namespace {

void CreateFilterDescriptor(DnnFilter* filter) {
  CreateDescriptor(&DnnApi::CreateFilterDescriptor, filter);
}

void DestroyFilterDescriptor(DnnFilter filter) {
  DestroyDescriptor(&DnnApi::DestroyFilterDescriptor, filter);
}

void SetFilterNdDescriptor(DnnFilter filter, DnnType type, DnnFormat format, int rank,
                           const int* sizes) {
  Require(rank >= 3 && rank <= 8, "a filter must have 3 to 8 axes", DnnStatus::kNotSupported);
  Require(*std::min_element(sizes, sizes + rank) > 0, "sizes must be positive");
  Mirror(&DnnApi::SetFilterNdDescriptor, filter, type, format, rank, sizes);
  *filter = {type, format, {sizes, sizes + rank}, filter->real};
}

void CreateConvolutionDescriptor(DnnConvolution* convolution) {
  CreateDescriptor(&DnnApi::CreateConvolutionDescriptor, convolution);
}

void DestroyConvolutionDescriptor(DnnConvolution convolution) {
  DestroyDescriptor(&DnnApi::DestroyConvolutionDescriptor, convolution);
}

void SetConvolutionNdDescriptor(DnnConvolution convolution, int rank, const int* pads,
                                const int* strides, const int* dilations, DnnConvolutionMode mode,
                                DnnType compute) {
  Require(rank == 2 || rank == 3, "a convolution must have 2 or 3 axes", DnnStatus::kNotSupported);
  for (int i = 0; i < rank; ++i) {
    Require(pads[i] >= 0 && strides[i] > 0 && dilations[i] > 0, "a window's entry is too small");
  }
  Mirror(&DnnApi::SetConvolutionNdDescriptor, convolution, rank, pads, strides, dilations, mode,
         compute);
  convolution->pads.assign(pads, pads + rank);
  convolution->strides.assign(strides, strides + rank);
  convolution->dilations.assign(dilations, dilations + rank);
  convolution->compute = compute;
}

void SetConvolutionGroupCount(DnnConvolution convolution, int groups) {
  Require(groups > 0, "there must be a group");
  Mirror(&DnnApi::SetConvolutionGroupCount, convolution, groups);
  convolution->groups = groups;
}

void SetConvolutionMathType(DnnConvolution convolution, DnnMath math) {
  Mirror(&DnnApi::SetConvolutionMathType, convolution, math);
  convolution->math = math;
}

void GetConvolutionNdForwardOutputDim(DnnConvolution convolution, DnnTensor x, DnnFilter w,
                                      int rank, int* sizes) {
  Require(rank == std::ssize(convolution->pads) + 2 && rank == std::ssize(x->sizes) &&
              rank == std::ssize(w->sizes),
          "the descriptors differ in rank");
  Require(
      x->sizes[1] == w->sizes[1] * convolution->groups && w->sizes[0] % convolution->groups == 0,
      "the channels do not fit the groups");
  sizes[0] = x->sizes[0];
  sizes[1] = w->sizes[0];
  for (int i = 0; i < rank - 2; ++i) {
    const int64_t room = x->sizes[i + 2] + int64_t{2} * convolution->pads[i] -
                         (w->sizes[i + 2] - int64_t{1}) * convolution->dilations[i] - 1;
    Require(room >= 0, "the filter is larger than the padded input");
    sizes[i + 2] = static_cast<int>(room / convolution->strides[i] + 1);
  }
  if (convolution->real == nullptr) return;
  std::vector<int> real(rank);
  Mirror(&DnnApi::GetConvolutionNdForwardOutputDim, convolution, x->real, w->real, rank,
         real.data());
  Require(std::equal(real.begin(), real.end(), sizes), "the real cuDNN gives another output shape",
          DnnStatus::kInternalError);
}

// The descriptors of a call, in any direction.
struct ConvolutionCall {
  bool channels_last() const { return w->format == DnnFormat::kChannelsLast; }
  size_t Bytes(const std::vector<int>& sizes) const {
    return std::accumulate(sizes.begin(), sizes.end(), BytesOf(x->type), std::multiplies());
  }

  void Check() const {
    Require(x != nullptr && w != nullptr && convolution != nullptr && y != nullptr,
            "a descriptor is null");
    std::vector<int> sizes(x->sizes.size());
    GetConvolutionNdForwardOutputDim(convolution, x, w, std::ssize(sizes), sizes.data());
    Require(sizes == y->sizes, "the output has the wrong shape");
    Require(x->type == w->type && x->type == y->type, "the types differ");
    const bool is_double = x->type == DnnType::kDouble;
    Require(convolution->compute == (is_double ? DnnType::kDouble : DnnType::kFloat),
            "the compute type does not suit the data");
    Require(x->type != DnnType::kFloat || convolution->math == DnnMath::kFma,
            "this math would round float32 to TF32");
    Require(IsPacked(*x, channels_last()) && IsPacked(*y, channels_last()),
            "a tensor is not packed in the filter's layout");
    Require(!is_double || !channels_last(), "doubles need the channels first");
  }

  // In each direction, algorithm 0 needs no workspace and algorithm 1 a large one.
  template <typename Algorithm>
  size_t Workspace(Algorithm algorithm) const {
    Check();
    Require(algorithm != Algorithm::kFft, "this algorithm would spread a NaN over the image");
    Require(static_cast<int>(algorithm) <= 1, "no such algorithm", DnnStatus::kNotSupported);
    return static_cast<int>(algorithm) * (Bytes(x->sizes) + Bytes(y->sizes));
  }

  template <typename Algorithm>
  void Suggest(int most, int* count, DnnCandidate<Algorithm>* candidates) const {
    using enum DnnStatus;
    using enum DnnDeterminism;
    Check();
    constexpr bool kIsForward = std::is_same_v<Algorithm, DnnForwardAlgorithm>;
    const DnnCandidate<Algorithm> all[] = {
        {.algorithm = Algorithm::kFft, .status = kSuccess, .determinism = kYes},
        {.algorithm = Algorithm::kUnfusedWinograd, .status = kSuccess, .determinism = kYes},
        {.algorithm = Algorithm{1}, .status = kSuccess, .determinism = kYes},
        {.algorithm = Algorithm{0}, .status = kSuccess, .determinism = kIsForward ? kYes : kNo},
        {.algorithm = Algorithm::kTiledFft, .status = kNotSupported}};
    *count = std::min<int>(most, std::size(all));
    std::copy_n(all, *count, candidates);
  }

  DnnTensor x;
  DnnFilter w;
  DnnConvolution convolution;
  DnnTensor y;
};

// The rest of a call that computes. `data` are the input, the filter and the output.
struct ConvolutionWork {
  HostConvolution::Part result;
  std::array<const void*, 3> data;
  const void* alpha;
  const void* beta;
  void* workspace;
  size_t workspace_bytes;
};

void QueueConvolution(DnnHandle handle, const ConvolutionCall& call, size_t needed_bytes,
                      const ConvolutionWork& work) {
  Stream& stream = StreamOf(handle);
  Require(work.workspace_bytes >= needed_bytes, "the workspace is too small");
  RequireOnDevice(handle, work.workspace, work.workspace_bytes, "the workspace");
  // A planar convolution gets a depth of one.
  const auto in_3d = [](const std::vector<int>& list, int64_t depth) {
    return std::array<int64_t, 3>{list.size() % 2 == 1 ? list.end()[-3] : depth, list.end()[-2],
                                  list.back()};
  };
  HostConvolution host = {.dtype = DTypeOf(call.x->type),
                          .channels_last = call.channels_last(),
                          .pads = in_3d(call.convolution->pads, 0),
                          .strides = in_3d(call.convolution->strides, 1),
                          .dilations = in_3d(call.convolution->dilations, 1),
                          .result = work.result,
                          .alpha = ReadFactor(handle, work.alpha, call.x->type),
                          .beta = ReadFactor(handle, work.beta, call.x->type)};
  const std::array sizes = {&call.x->sizes, &call.w->sizes, &call.y->sizes};
  for (int part = 0; part < 3; ++part) {
    const std::vector<int>& own = *sizes[part];
    RequireOnDevice(handle, work.data[part], call.Bytes(own), "a tensor");
    Require(
        part == work.result || !Overlap(work.data[part], call.Bytes(own), work.data[work.result],
                                        call.Bytes(*sizes[work.result])),
        "the result overlaps an operand");
    const auto [depth, height, width] = in_3d(own, 1);
    host.sizes[part] = {own[0], own[1], depth, height, width};
    host.data[part] = const_cast<void*>(work.data[part]);
  }
  stream.Enqueue([host, work] {
    if (work.workspace_bytes > 0) std::memset(work.workspace, kPoison, work.workspace_bytes);
    Compute(host);
  });
}

// NOLINTBEGIN(readability-identifier-naming): the library's names.
void GetConvolutionForwardAlgorithm_v7(DnnHandle /*handle*/, DnnTensor x, DnnFilter w,
                                       DnnConvolution convolution, DnnTensor y, int most,
                                       int* count, DnnCandidate<DnnForwardAlgorithm>* found) {
  ConvolutionCall{x, w, convolution, y}.Suggest(most, count, found);
}

void GetConvolutionBackwardDataAlgorithm_v7(DnnHandle /*handle*/, DnnFilter w, DnnTensor y,
                                            DnnConvolution convolution, DnnTensor x, int most,
                                            int* count, DnnCandidate<DnnDataAlgorithm>* found) {
  ConvolutionCall{x, w, convolution, y}.Suggest(most, count, found);
}

void GetConvolutionBackwardFilterAlgorithm_v7(DnnHandle /*handle*/, DnnTensor x, DnnTensor y,
                                              DnnConvolution convolution, DnnFilter w, int most,
                                              int* count, DnnCandidate<DnnFilterAlgorithm>* found) {
  ConvolutionCall{x, w, convolution, y}.Suggest(most, count, found);
}
// NOLINTEND(readability-identifier-naming)

void GetConvolutionForwardWorkspaceSize(DnnHandle /*handle*/, DnnTensor x, DnnFilter w,
                                        DnnConvolution convolution, DnnTensor y,
                                        DnnForwardAlgorithm algorithm, size_t* bytes) {
  *bytes = ConvolutionCall{x, w, convolution, y}.Workspace(algorithm);
}

void GetConvolutionBackwardDataWorkspaceSize(DnnHandle /*handle*/, DnnFilter w, DnnTensor y,
                                             DnnConvolution convolution, DnnTensor x,
                                             DnnDataAlgorithm algorithm, size_t* bytes) {
  *bytes = ConvolutionCall{x, w, convolution, y}.Workspace(algorithm);
}

void GetConvolutionBackwardFilterWorkspaceSize(DnnHandle /*handle*/, DnnTensor x, DnnTensor y,
                                               DnnConvolution convolution, DnnFilter w,
                                               DnnFilterAlgorithm algorithm, size_t* bytes) {
  *bytes = ConvolutionCall{x, w, convolution, y}.Workspace(algorithm);
}

void ConvolutionForward(DnnHandle handle, const void* alpha, DnnTensor x, const void* input,
                        DnnFilter w, const void* filter, DnnConvolution convolution,
                        DnnForwardAlgorithm algorithm, void* workspace, size_t bytes,
                        const void* beta, DnnTensor y, void* output) {
  const ConvolutionCall call = {x, w, convolution, y};
  QueueConvolution(
      handle, call, call.Workspace(algorithm),
      {HostConvolution::kOutput, {input, filter, output}, alpha, beta, workspace, bytes});
}

void ConvolutionBackwardData(DnnHandle handle, const void* alpha, DnnFilter w, const void* filter,
                             DnnTensor y, const void* output, DnnConvolution convolution,
                             DnnDataAlgorithm algorithm, void* workspace, size_t bytes,
                             const void* beta, DnnTensor x, void* input) {
  const ConvolutionCall call = {x, w, convolution, y};
  QueueConvolution(
      handle, call, call.Workspace(algorithm),
      {HostConvolution::kInput, {input, filter, output}, alpha, beta, workspace, bytes});
}

void ConvolutionBackwardFilter(DnnHandle handle, const void* alpha, DnnTensor x, const void* input,
                               DnnTensor y, const void* output, DnnConvolution convolution,
                               DnnFilterAlgorithm algorithm, void* workspace, size_t bytes,
                               const void* beta, DnnFilter w, void* filter) {
  const ConvolutionCall call = {x, w, convolution, y};
  QueueConvolution(
      handle, call, call.Workspace(algorithm),
      {HostConvolution::kFilter, {input, filter, output}, alpha, beta, workspace, bytes});
}

}  // namespace

void InstallConvolutionCalls(DnnApi& api) { THAW_DNN_CONVOLUTION_CALLS(THAW_STAND_IN) }

}  // namespace sim
}  // namespace thaw::impl::gpu
