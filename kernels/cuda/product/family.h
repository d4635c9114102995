#ifndef THAW_KERNELS_CUDA_PRODUCT_FAMILY_H_
#define THAW_KERNELS_CUDA_PRODUCT_FAMILY_H_

#include "kernels/cuda/driver/family.h"

namespace thaw::impl::gpu {

void RegisterProductKernels(Registry& registry);
void AddProductRoutines(RoutineTable& table);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_PRODUCT_FAMILY_H_
