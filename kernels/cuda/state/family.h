#ifndef THAW_KERNELS_CUDA_STATE_FAMILY_H_
#define THAW_KERNELS_CUDA_STATE_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterVariableKernels(Registry& registry);

inline void RegisterStateKernels(Registry& registry) { RegisterVariableKernels(registry); }

inline void AddStateRoutines(RoutineTable& /*table*/) {}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_STATE_FAMILY_H_
