#ifndef THAW_KERNELS_CUDA_IMAGE_FAMILY_H_
#define THAW_KERNELS_CUDA_IMAGE_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterImageKernels(Registry& registry);

void AddImageRoutines(RoutineTable& table);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_IMAGE_FAMILY_H_
