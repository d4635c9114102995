#ifndef THAW_KERNELS_CUDA_REDUCE_FAMILY_H_
#define THAW_KERNELS_CUDA_REDUCE_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

inline void RegisterReduceKernels(Registry& /*registry*/) {}

inline void AddReduceRoutines(RoutineTable& /*table*/) {}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_FAMILY_H_
