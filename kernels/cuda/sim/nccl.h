// The stand-in for NCCL, among the processes of one machine. Its stream is a Stream.
#ifndef THAW_KERNELS_CUDA_SIM_NCCL_H_
#define THAW_KERNELS_CUDA_SIM_NCCL_H_

#include "kernels/cuda/driver/nccl.h"

namespace thaw::impl::gpu::sim {

const NcclApi& NcclStandIn();

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_NCCL_H_
