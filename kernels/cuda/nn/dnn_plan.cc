#include "kernels/cuda/nn/dnn_plan.h"

#include <algorithm>
#include <functional>
#include <optional>

namespace thaw::impl::gpu {
namespace {

// Beyond this, a workspace rarely buys speed, and the pool would go on holding it.
constexpr size_t kMostWorkspaceBytes = size_t{1} << 30;

Shape FirstEntries(std::span<const int> list, int count) {
  Shape shape;
  for (const int entry : list.first(count)) shape.push_back(entry);
  return shape;
}

Shape SizesOfPart(const DnnConvolutionProblem& problem, ConvolutionPart part) {
  return FirstEntries(problem.sizes[static_cast<int>(part)], problem.spatial_rank + 2);
}

DnnOwner<DnnTensor> DescribeImages(const Dnn& dnn, const DnnConvolutionProblem& problem,
                                   ConvolutionPart part) {
  return dnn.DescribeImages(problem.dtype, SizesOfPart(problem, part), problem.channels_first);
}

// A Fourier transform spreads a NaN over the whole image, and this Winograd rounds its
// transformed tiles to the data's type.
template <typename Algorithm>
bool IsFaithful(Algorithm algorithm, DType dtype) {
  if (algorithm == Algorithm::kUnfusedWinograd) return !kHalves.contains(dtype);
  return algorithm != Algorithm::kFft && algorithm != Algorithm::kTiledFft;
}

std::optional<Tensor> WorkspaceIfItFits(Gpu& gpu, size_t bytes) {
  try {
    return gpu.Allocate(DType::kUint8, {static_cast<int64_t>(bytes)});
  } catch (const StatusError& error) {
    if (error.status().code() != StatusCode::kResourceExhausted) throw;
    return std::nullopt;
  }
}

}  // namespace

std::string DnnConvolutionProblem::Describe() const {
  using enum ConvolutionPart;
  return Cat("a ", dtype, " convolution of ", SizesOfPart(*this, kInput), " by ",
             SizesOfPart(*this, kFilter), " to ", SizesOfPart(*this, kOutput),
             " (sizes in cuDNN's order, stored with the channels ",
             channels_first ? "first" : "last", "), pads ", FirstEntries(pads, spatial_rank),
             ", strides ", FirstEntries(strides, spatial_rank), ", dilations ",
             FirstEntries(dilations, spatial_rank));
}

DnnConvolutionPlan::DnnConvolutionPlan(const Dnn& dnn, const DnnConvolutionProblem& problem)
    : dtype_(problem.dtype),
      part_(problem.part),
      input_(DescribeImages(dnn, problem, ConvolutionPart::kInput)),
      output_(DescribeImages(dnn, problem, ConvolutionPart::kOutput)),
      filter_(THAW_DNN_CREATE(dnn, FilterDescriptor)),
      convolution_(THAW_DNN_CREATE(dnn, ConvolutionDescriptor)) {
  const auto& [input, filter, output] = problem.sizes;
  THAW_DNN(dnn, SetFilterNdDescriptor, filter_.get(), DnnTypeOf(dtype_),
           problem.channels_first ? DnnFormat::kChannelsFirst : DnnFormat::kChannelsLast,
           problem.spatial_rank + 2, filter.data());
  THAW_DNN(dnn, SetConvolutionNdDescriptor, convolution_.get(), problem.spatial_rank,
           problem.pads.data(), problem.strides.data(), problem.dilations.data(),
           DnnConvolutionMode::kCrossCorrelation,
           dtype_ == DType::kDouble ? DnnType::kDouble : DnnType::kFloat);
  THAW_DNN(dnn, SetConvolutionGroupCount, convolution_.get(), input[1] / filter[1]);
  THAW_DNN(dnn, SetConvolutionMathType, convolution_.get(), DnnMathOf(dtype_));
  Choose(dnn);
}

// A candidate's own math type is ignored, as it may allow TF32, so its workspace is asked anew.
template <typename Algorithm, typename Suggest, typename Measure>
void DnnConvolutionPlan::ChooseAmong(const Suggest& suggest, const Measure& measure) {
  constexpr int kMostCandidates = 16;  // Every algorithm, with tensor cores and without.
  std::array<DnnCandidate<Algorithm>, kMostCandidates> candidates;
  int count = 0;
  if (!suggest(kMostCandidates, &count, candidates.data())) return;
  for (const DnnCandidate<Algorithm>& candidate : std::span(candidates).first(count)) {
    const auto algorithm = static_cast<int>(candidate.algorithm);
    size_t bytes = 0;
    if (candidate.status == DnnStatus::kSuccess && IsFaithful(candidate.algorithm, dtype_) &&
        std::ranges::count(choices_, algorithm, &Choice::algorithm) == 0 &&
        measure(candidate.algorithm, &bytes) && bytes <= kMostWorkspaceBytes) {
      choices_.push_back({algorithm, bytes, candidate.determinism == DnnDeterminism::kYes});
    }
  }
}

void DnnConvolutionPlan::Choose(const Dnn& dnn) {
  DnnTensor x = input_.get();
  DnnTensor y = output_.get();
  DnnFilter w = filter_.get();
  DnnConvolution c = convolution_.get();
#define THAW_CHOOSE(Algorithm, direction, ...)                                               \
  ChooseAmong<Algorithm>(                                                                    \
      [&](auto... rest) {                                                                    \
        return THAW_DNN_SUPPORTS(dnn, GetConvolution##direction##Algorithm_v7, __VA_ARGS__,  \
                                 rest...);                                                   \
      },                                                                                     \
      [&](auto... rest) {                                                                    \
        return THAW_DNN_SUPPORTS(dnn, GetConvolution##direction##WorkspaceSize, __VA_ARGS__, \
                                 rest...);                                                   \
      })
  if (part_ == ConvolutionPart::kOutput) {
    THAW_CHOOSE(DnnForwardAlgorithm, Forward, x, w, c, y);
  } else if (part_ == ConvolutionPart::kInput) {
    THAW_CHOOSE(DnnDataAlgorithm, BackwardData, w, y, c, x);
  } else {
    THAW_CHOOSE(DnnFilterAlgorithm, BackwardFilter, x, y, c, w);
  }
#undef THAW_CHOOSE
  std::stable_partition(choices_.begin(), choices_.end(), std::mem_fn(&Choice::is_deterministic));
}

bool DnnConvolutionPlan::Run(Gpu& gpu, const Dnn& dnn, const std::array<void*, 3>& data) const {
  return std::ranges::any_of(choices_, [&](const Choice& choice) {
    std::optional<Tensor> workspace = WorkspaceIfItFits(gpu, choice.workspace_bytes);
    return workspace && RunChoice(dnn, choice, gpu.Out(*workspace), data);
  });
}

bool DnnConvolutionPlan::RunChoice(const Dnn& dnn, const Choice& choice, void* workspace,
                                   const std::array<void*, 3>& data) const {
  const void* one = DnnOne(dtype_);
  const auto [x, w, y] = data;
  if (part_ == ConvolutionPart::kOutput) {
    return THAW_DNN_SUPPORTS(dnn, ConvolutionForward, one, input_.get(), x, filter_.get(), w,
                             convolution_.get(), DnnForwardAlgorithm{choice.algorithm}, workspace,
                             choice.workspace_bytes, DnnZero(), output_.get(), y);
  }
  if (part_ == ConvolutionPart::kInput) {
    return THAW_DNN_SUPPORTS(dnn, ConvolutionBackwardData, one, filter_.get(), w, output_.get(), y,
                             convolution_.get(), DnnDataAlgorithm{choice.algorithm}, workspace,
                             choice.workspace_bytes, DnnZero(), input_.get(), x);
  }
  return THAW_DNN_SUPPORTS(dnn, ConvolutionBackwardFilter, one, input_.get(), x, output_.get(), y,
                           convolution_.get(), DnnFilterAlgorithm{choice.algorithm}, workspace,
                           choice.workspace_bytes, DnnZero(), filter_.get(), w);
}

}  // namespace thaw::impl::gpu
