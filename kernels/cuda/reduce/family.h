#ifndef THAW_KERNELS_CUDA_REDUCE_FAMILY_H_
#define THAW_KERNELS_CUDA_REDUCE_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterReductionKernels(Registry& registry);
void RegisterScanKernels(Registry& registry);
void RegisterSoftmaxKernels(Registry& registry);
void RegisterTopKKernels(Registry& registry);

inline void RegisterReduceKernels(Registry& registry) {
  RegisterReductionKernels(registry);
  RegisterScanKernels(registry);
  RegisterSoftmaxKernels(registry);
  RegisterTopKKernels(registry);
}

void AddReductionRoutines(RoutineTable& table);
void AddScanRoutines(RoutineTable& table);
void AddSoftmaxRoutines(RoutineTable& table);
void AddSortScanRoutines(RoutineTable& table);
void AddTopKRoutines(RoutineTable& table);

inline void AddReduceRoutines(RoutineTable& table) {
  AddReductionRoutines(table);
  AddScanRoutines(table);
  AddSoftmaxRoutines(table);
  AddSortScanRoutines(table);
  AddTopKRoutines(table);
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_FAMILY_H_
