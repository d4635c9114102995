#ifndef THAW_KERNELS_CUDA_NN_FAMILY_H_
#define THAW_KERNELS_CUDA_NN_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterConvolutionKernels(Registry& registry);
void RegisterNormalizationKernels(Registry& registry);
void RegisterPoolKernels(Registry& registry);

inline void RegisterNnKernels(Registry& registry) {
  RegisterConvolutionKernels(registry);
  RegisterNormalizationKernels(registry);
  RegisterPoolKernels(registry);
}

void AddNormalizationRoutines(RoutineTable& table);
void AddWindowRoutines(RoutineTable& table);

inline void AddNnRoutines(RoutineTable& table) {
  AddNormalizationRoutines(table);
  AddWindowRoutines(table);
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_NN_FAMILY_H_
