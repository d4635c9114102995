#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_FAMILY_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterFunctionKernels(Registry& registry);
void RegisterCombiningKernels(Registry& registry);
void RegisterSpacingKernels(Registry& registry);
void RegisterFakeQuantKernels(Registry& registry);

inline void RegisterElementwiseKernels(Registry& registry) {
  RegisterFunctionKernels(registry);
  RegisterCombiningKernels(registry);
  RegisterSpacingKernels(registry);
  RegisterFakeQuantKernels(registry);
}

void AddMapRoutines(RoutineTable& table);
void AddSpacingRoutines(RoutineTable& table);
void AddFakeQuantRoutines(RoutineTable& table);

inline void AddElementwiseRoutines(RoutineTable& table) {
  AddMapRoutines(table);
  AddSpacingRoutines(table);
  AddFakeQuantRoutines(table);
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_FAMILY_H_
