#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_FAMILY_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

inline void RegisterElementwiseKernels(Registry& /*registry*/) {}

inline void AddElementwiseRoutines(RoutineTable& /*table*/) {}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_FAMILY_H_
