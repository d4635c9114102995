// The stand-in for cuBLAS. Its handle is a Stream.
#ifndef THAW_KERNELS_CUDA_SIM_BLAS_H_
#define THAW_KERNELS_CUDA_SIM_BLAS_H_

#include "kernels/cuda/driver/blas.h"

namespace thaw::impl::gpu::sim {

const BlasApi& BlasStandIn();

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_BLAS_H_
