#ifndef THAW_KERNELS_CUDA_STATE_FAMILY_H_
#define THAW_KERNELS_CUDA_STATE_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterExchangeKernels(Registry& registry);
void RegisterOptimizerKernels(Registry& registry);
void RegisterVariableKernels(Registry& registry);

inline void RegisterStateKernels(Registry& registry) {
  RegisterExchangeKernels(registry);
  RegisterOptimizerKernels(registry);
  RegisterVariableKernels(registry);
}

void AddOptimizerRoutines(RoutineTable& table);

inline void AddStateRoutines(RoutineTable& table) { AddOptimizerRoutines(table); }

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_STATE_FAMILY_H_
