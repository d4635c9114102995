// The tuned float32 convolutions, with the channels last. Callers check the shapes.
#ifndef THAW_KERNELS_PRODUCT_FLOAT_CONVOLUTION_H_
#define THAW_KERNELS_PRODUCT_FLOAT_CONVOLUTION_H_

#include <vector>

#include "kernels/product/window.h"
#include "kernels/simd/gemm.h"

namespace thaw::impl {

// A filter as one matrix for each group of channels.
class PackedFilter {
 public:
  // `filter` is [window..., input channels / groups, output channels].
  PackedFilter(const Tensor& filter, int64_t groups, ThreadPool& pool);

  void Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue, float* output,
                ThreadPool& pool) const;

 private:
  std::vector<PackedMatrix> groups_;
};

// `filter` is [height, width, `output_channels`], which are a multiple of the input's.
void ConvolveFloatsDepthwise(const Tensor& input, const float* filter, int64_t output_channels,
                             const Window& window, const Epilogue& epilogue, float* output,
                             ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_FLOAT_CONVOLUTION_H_
