#ifndef THAW_KERNELS_CUDA_DRIVER_FAULT_H_
#define THAW_KERNELS_CUDA_DRIVER_FAULT_H_

#include <cstdint>

namespace thaw::impl::gpu {

// How device code reports a bad input without the host waiting: see Gpu::DeferCheck and Raise.
struct Fault {
  uint32_t* earliest = nullptr;  // On the device: the lowest ticket that was raised.
  uint32_t ticket = 0;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DRIVER_FAULT_H_
