#ifndef THAW_KERNELS_CUDA_HARDWARE_PROBE_H_
#define THAW_KERNELS_CUDA_HARDWARE_PROBE_H_

#include <cuda_runtime_api.h>

namespace thaw::impl::gpu {

// Fails where the current GPU is older than every architecture that this module was built for.
cudaError_t ProbeDeviceCode();

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_HARDWARE_PROBE_H_
