#ifndef THAW_KERNELS_CUDA_RNN_FAMILY_H_
#define THAW_KERNELS_CUDA_RNN_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterCudnnRnnKernels(Registry& registry);
void RegisterGruKernels(Registry& registry);
void RegisterLstmKernels(Registry& registry);

inline void RegisterRnnKernels(Registry& registry) {
  RegisterCudnnRnnKernels(registry);
  RegisterGruKernels(registry);
  RegisterLstmKernels(registry);
}

void AddRnnRoutines(RoutineTable& table);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RNN_FAMILY_H_
