// The descriptors and algorithms of one convolution, as cuDNN sees it.
#ifndef THAW_KERNELS_CUDA_NN_DNN_PLAN_H_
#define THAW_KERNELS_CUDA_NN_DNN_PLAN_H_

#include <array>
#include <compare>
#include <string>
#include <vector>

#include "kernels/cuda/device/dnn.h"
#include "kernels/cuda/nn/window_args.h"

namespace thaw::impl::gpu {

// All that a plan depends on. Only the first entries of each list count, as the rank says.
struct DnnConvolutionProblem {
  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm inside the defaulted body.
  auto operator<=>(const DnnConvolutionProblem&) const = default;
  std::string Describe() const;

  DType dtype;
  ConvolutionPart part;
  bool channels_first;
  int spatial_rank;
  // For each ConvolutionPart: images (or outputs), channels and the spatial axes, in any layout.
  std::array<std::array<int, 5>, 3> sizes;
  std::array<int, 3> pads;  // On both sides.
  std::array<int, 3> strides;
  std::array<int, 3> dilations;
};

class DnnConvolutionPlan {
 public:
  DnnConvolutionPlan(const Dnn& dnn, const DnnConvolutionProblem& problem);

  // `data` has a pointer for each ConvolutionPart. False where no algorithm will do.
  bool Run(Gpu& gpu, const Dnn& dnn, const std::array<void*, 3>& data) const;

 private:
  struct Choice {
    int algorithm;
    size_t workspace_bytes;
    bool is_deterministic;
  };

  void Choose(const Dnn& dnn);
  template <typename Algorithm, typename Suggest, typename Measure>
  void ChooseAmong(const Suggest& suggest, const Measure& measure);
  bool RunChoice(const Dnn& dnn, const Choice& choice, void* workspace,
                 const std::array<void*, 3>& data) const;

  DType dtype_;
  ConvolutionPart part_;
  DnnOwner<DnnTensor> input_;
  DnnOwner<DnnTensor> output_;
  DnnOwner<DnnFilter> filter_;
  DnnOwner<DnnConvolution> convolution_;
  std::vector<Choice> choices_;  // The best first.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_NN_DNN_PLAN_H_
