// The arithmetic of the stand-ins for cuDNN's convolutions: patches, and a matrix product.
#ifndef THAW_KERNELS_CUDA_SIM_HOST_CONVOLUTION_H_
#define THAW_KERNELS_CUDA_SIM_HOST_CONVOLUTION_H_

#include <array>
#include <cstdint>

#include "core/dtype.h"

namespace thaw::impl::gpu::sim {

// Tensors are packed. Their sizes are batch, channels, depth, height and width, in that order
// whatever the layout; a filter's start with its outputs and the inputs of a group.
struct HostConvolution {
  enum Part : uint8_t { kInput, kFilter, kOutput };

  DType dtype;
  bool channels_last;
  std::array<std::array<int64_t, 5>, 3> sizes;  // Of each Part.
  std::array<int64_t, 3> pads;
  std::array<int64_t, 3> strides;
  std::array<int64_t, 3> dilations;
  std::array<void*, 3> data;
  Part result;  // Becomes alpha * what the other two give + beta * itself.
  double alpha;
  double beta;
};

void Compute(const HostConvolution& convolution);

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_HOST_CONVOLUTION_H_
