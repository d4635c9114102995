#ifndef THAW_KERNELS_CUDA_REDUCE_FAMILY_H_
#define THAW_KERNELS_CUDA_REDUCE_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterReductionKernels(Registry& registry);

inline void RegisterReduceKernels(Registry& registry) { RegisterReductionKernels(registry); }

void AddReductionRoutines(RoutineTable& table);
void AddSortScanRoutines(RoutineTable& table);

inline void AddReduceRoutines(RoutineTable& table) {
  AddReductionRoutines(table);
  AddSortScanRoutines(table);
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_FAMILY_H_
