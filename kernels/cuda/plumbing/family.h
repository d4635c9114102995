#ifndef THAW_KERNELS_CUDA_PLUMBING_FAMILY_H_
#define THAW_KERNELS_CUDA_PLUMBING_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterPlumbingKernels(Registry& registry);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_PLUMBING_FAMILY_H_
