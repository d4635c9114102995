#ifndef THAW_KERNELS_CUDA_NN_OCCUPANCY_H_
#define THAW_KERNELS_CUDA_NN_OCCUPANCY_H_

#include <cstdint>

#include "kernels/cuda/device/gpu.h"

namespace thaw::impl::gpu {

// How many threads the GPU can hold at once: a sum is cut into about so many pieces.
inline int64_t ResidentThreads(const Gpu& gpu) {
  constexpr int64_t kThreadsOfMultiprocessor = 2048;
  return gpu.multiprocessors() * kThreadsOfMultiprocessor;
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_NN_OCCUPANCY_H_
