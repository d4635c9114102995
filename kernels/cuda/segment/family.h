#ifndef THAW_KERNELS_CUDA_SEGMENT_FAMILY_H_
#define THAW_KERNELS_CUDA_SEGMENT_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterBincountKernels(Registry& registry);
void RegisterSearchKernels(Registry& registry);
void RegisterSegmentFoldKernels(Registry& registry);

inline void RegisterSegmentKernels(Registry& registry) {
  RegisterBincountKernels(registry);
  RegisterSearchKernels(registry);
  RegisterSegmentFoldKernels(registry);
}

void AddFoldRoutines(RoutineTable& table);
void AddSearchRoutines(RoutineTable& table);

inline void AddSegmentRoutines(RoutineTable& table) {
  AddFoldRoutines(table);
  AddSearchRoutines(table);
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_SEGMENT_FAMILY_H_
