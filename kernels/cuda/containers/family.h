#ifndef THAW_KERNELS_CUDA_CONTAINERS_FAMILY_H_
#define THAW_KERNELS_CUDA_CONTAINERS_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterGradientKernels(Registry& registry);
void RegisterListKernels(Registry& registry);

// It has no device code of its own.
inline void RegisterContainerKernels(Registry& registry) {
  RegisterGradientKernels(registry);
  RegisterListKernels(registry);
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_CONTAINERS_FAMILY_H_
