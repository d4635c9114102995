// The gradients of a 2-D or 3-D convolution with the channels last. Callers check the shapes.
//
// A filter is [window..., input channels / groups, output channels], `window` is the forward
// one, and `grads` has the shape of the forward result. No tensor may be empty.
#ifndef THAW_KERNELS_NN_CONVOLVE_BACKWARD_H_
#define THAW_KERNELS_NN_CONVOLVE_BACKWARD_H_

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "core/tensor.h"
#include "kernels/product/float_convolution.h"
#include "kernels/product/window.h"

namespace thaw::impl {

struct FilterGroups {
  FilterGroups(const Shape& filter, const Window& window)
      : inputs(filter[filter.rank() - 2]),
        count(window.channels / inputs),
        outputs(filter.back() / count) {}

  bool is_depthwise() const { return inputs == 1 && count > 1; }

  int64_t inputs;  // Channels, in each group.
  int64_t count;
  int64_t outputs;
};

// The rearranged parts of one constant float32 filter, for given strides and dilations. Which
// parts are needed depends on the input, so each is packed when it is first asked for.
class FilterParts {
 public:
  using Key = std::array<int64_t, 4>;

  const ConstantFilter& FindOrPack(const Key& key, absl::FunctionRef<Tensor()> make,
                                   ThreadPool& pool) const;

 private:
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
  mutable std::map<Key, ConstantFilter> parts_;
};

// Also known as transposed convolution. For float, double and int32. `parts` may be null.
Tensor ConvolutionInputGradient(const Tensor& filter, const FilterParts* parts, const Tensor& grads,
                                const Window& window, ThreadPool& pool);

// For float and double.
Tensor ConvolutionFilterGradient(const Tensor& input, const Shape& filter_shape,
                                 const Tensor& grads, const Window& window, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_NN_CONVOLVE_BACKWARD_H_
