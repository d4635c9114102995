// Finds the GPU modules, and opens the devices that a session asks for.
#ifndef THAW_KERNELS_CUDA_DEVICE_OPEN_H_
#define THAW_KERNELS_CUDA_DEVICE_OPEN_H_

#include <memory>
#include <vector>

#include "core/device.h"
#include "kernels/cuda/device/choice.h"

namespace thaw::impl::gpu {

// Each is a Gpu. Where there is none, "auto" gives none and "cuda" gives the reason.
StatusOr<std::vector<std::unique_ptr<Device>>> OpenGpus(const GpuChoice& choice,
                                                        ThreadPool& host_pool);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_OPEN_H_
