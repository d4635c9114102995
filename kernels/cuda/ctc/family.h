#ifndef THAW_KERNELS_CUDA_CTC_FAMILY_H_
#define THAW_KERNELS_CUDA_CTC_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterCtcKernels(Registry& registry);

void AddCtcRoutines(RoutineTable& table);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_CTC_FAMILY_H_
