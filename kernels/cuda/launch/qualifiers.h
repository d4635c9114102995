#ifndef THAW_KERNELS_CUDA_LAUNCH_QUALIFIERS_H_
#define THAW_KERNELS_CUDA_LAUNCH_QUALIFIERS_H_

// Marks a function that runs on the GPU. One that is constexpr needs no mark.
#ifdef __CUDACC__
#define THAW_DEVICE __device__
#else
#define THAW_DEVICE
#endif

#endif  // THAW_KERNELS_CUDA_LAUNCH_QUALIFIERS_H_
