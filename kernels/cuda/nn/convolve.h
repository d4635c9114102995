// Convolutions on a GPU, in all three directions. They throw StatusError.
#ifndef THAW_KERNELS_CUDA_NN_CONVOLVE_H_
#define THAW_KERNELS_CUDA_NN_CONVOLVE_H_

#include <optional>

#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/nn/window_args.h"
#include "kernels/product/convolution_geometry.h"

namespace thaw::impl::gpu {

struct ConvolutionTask {
  // In the op's data format, or for a filter, TensorFlow's.
  Shape ResultShape() const;

  DType dtype;
  const WindowAttrs& attrs;
  const ConvolutionGeometry& geometry;
  ConvolutionPart part;
  // The one for `part` has no value. The filter has the geometry's shape.
  Tensor input;
  Tensor filter;
  Tensor output;
  bool is_filter_reordered = false;  // By DnnFilterOrder.
};

Tensor Convolve(Gpu& gpu, ConvolutionTask task);

// False where a filter of this shape is better off without cuDNN, whatever the input.
bool SuitsDnn(DType dtype, const WindowAttrs& attrs, const Shape& filter);
// The permutation from TensorFlow's filter to cuDNN's, and the one back.
Shape DnnFilterOrder(DType dtype, const WindowAttrs& attrs);
Tensor InTensorFlowOrder(Gpu& gpu, const Tensor& filter, const WindowAttrs& attrs);

// For a task that has products. Nothing where cuDNN has no algorithm that fits in memory.
std::optional<Tensor> ConvolveWithDnn(Gpu& gpu, const ConvolutionTask& task);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_NN_CONVOLVE_H_
