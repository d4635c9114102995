#ifndef THAW_KERNELS_CUDA_ARRAY_FAMILY_H_
#define THAW_KERNELS_CUDA_ARRAY_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterFillKernels(Registry& registry);

inline void RegisterArrayKernels(Registry& registry) { RegisterFillKernels(registry); }

void AddFillRoutines(RoutineTable& table);

inline void AddArrayRoutines(RoutineTable& table) { AddFillRoutines(table); }

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_FAMILY_H_
