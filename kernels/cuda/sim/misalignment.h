#ifndef THAW_KERNELS_CUDA_SIM_MISALIGNMENT_H_
#define THAW_KERNELS_CUDA_SIM_MISALIGNMENT_H_

namespace thaw::impl::gpu::sim {

// True where device code has used a misaligned address since the last call.
bool TakeMisalignment();

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_MISALIGNMENT_H_
