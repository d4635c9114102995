#ifndef THAW_KERNELS_CUDA_RANDOM_FAMILY_H_
#define THAW_KERNELS_CUDA_RANDOM_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterRandomKernels(Registry& registry);

void AddRandomRoutines(RoutineTable& table);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RANDOM_FAMILY_H_
