// What the forward and backward pooling ops share.
#ifndef THAW_KERNELS_NN_POOL_H_
#define THAW_KERNELS_NN_POOL_H_

#include <string_view>

#include "core/op.h"
#include "kernels/product/window.h"

namespace thaw::impl {

inline constexpr std::string_view kPool2DWindow = "ksize: list(int) >= 4; strides: list(int) >= 4";
inline constexpr std::string_view kPool2DLayout =
    "padding: {'SAME', 'VALID'}; data_format: {'NHWC', 'NCHW'} = 'NHWC'";
inline constexpr std::string_view kExplicitPoolPadding =
    "padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = []";
inline constexpr std::string_view kPool3DAttrs =
    "ksize: list(int) >= 5; strides: list(int) >= 5; padding: {'SAME', 'VALID'};"
    "data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'";

// In 3-D, TensorFlow gives a window's whole gradient to every element that is this near its
// maximum.
inline constexpr float kNearMaximum = 1e-5F;

// A pooling op's window, before any input is known.
struct PoolAttrs {
  static StatusOr<PoolAttrs> Parse(const Attrs& attrs);

  // Every window of the result covers some pixel.
  StatusOr<Window> Resolve(const Shape& input) const;
  // The same for an op that can pool channels, whose window then has one tap.
  StatusOr<Window> ResolveForward(const Shape& input) const;
  // Each checks all the inputs of its kind of op.
  StatusOr<Window> ResolveAverageBackward(const KernelContext& context) const;
  StatusOr<Window> ResolveMaxBackward(const KernelContext& context) const;
  StatusOr<Window> ResolveMax3DBackward(const KernelContext& context) const;
  StatusOr<Window> ResolveMaxBackwardAdjoint(const KernelContext& context) const;

  WindowAttrs window;
  Shape sizes;
  // Where above 1, the op pools groups of so many channels, and not pixels.
  int64_t channel_group = 1;
};

// Reads the window from the attributes, or else from the last two inputs, on each run.
class PoolKernel : public Kernel {
 public:
  Status Prepare(PrepareContext& context) final;
  Status Run(KernelContext& context) const final;

 private:
  virtual Status Pool(KernelContext& context, const PoolAttrs& attrs) const = 0;

  std::optional<PoolAttrs> fixed_;
};

// The attributes that the node would have if its window were not in two inputs.
Attrs WithWindowInputs(Attrs attrs, const Tensor& sizes, const Tensor& strides);

// MaxPoolWithArgmax gives its indices modulo this.
int64_t ArgmaxSpan(const Attrs& attrs, const Window& window);

// For each element of the result of max pooling, the index in `input` of the first maximum
// of its window. `input` has the channels last, and one of kComputeReals.
StatusOr<Tensor> FindWindowMaxima(const Tensor& input, const Window& window, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_NN_POOL_H_
