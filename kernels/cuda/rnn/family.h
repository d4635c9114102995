#ifndef THAW_KERNELS_CUDA_RNN_FAMILY_H_
#define THAW_KERNELS_CUDA_RNN_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

inline void RegisterRnnKernels(Registry& /*registry*/) {}

inline void AddRnnRoutines(RoutineTable& /*table*/) {}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RNN_FAMILY_H_
