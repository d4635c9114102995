#ifndef THAW_KERNELS_CUDA_ARRAY_FAMILY_H_
#define THAW_KERNELS_CUDA_ARRAY_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterDenseArrayKernels(Registry& registry);
void RegisterSparseArrayKernels(Registry& registry);

inline void RegisterArrayKernels(Registry& registry) {
  RegisterDenseArrayKernels(registry);
  RegisterSparseArrayKernels(registry);
}

void AddCopyRoutines(RoutineTable& table);
void AddPatternRoutines(RoutineTable& table);
void AddRowRoutines(RoutineTable& table);

inline void AddArrayRoutines(RoutineTable& table) {
  AddCopyRoutines(table);
  AddPatternRoutines(table);
  AddRowRoutines(table);
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_FAMILY_H_
