#ifndef THAW_KERNELS_CUDA_KERNELS_H_
#define THAW_KERNELS_CUDA_KERNELS_H_

#include "core/registry.h"

namespace thaw::impl::gpu {

// Gives the built-in ops, which `registry` must have already, their GPU kernels. It loads no
// module.
void RegisterKernels(Registry& registry);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_KERNELS_H_
