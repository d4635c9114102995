#include "kernels/cuda/hardware/probe.h"

namespace thaw::impl::gpu {
namespace {

__global__ void DoNothing() {}

}  // namespace

cudaError_t ProbeDeviceCode() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, DoNothing);
}

}  // namespace thaw::impl::gpu
