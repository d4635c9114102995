// GPU kernels of custom ops. One file serves twice: nvcc compiles it for CUDA, and the C++ compiler
// for thaw's simulated GPU. Keep all that it defines in an unnamed namespace, so that the linker
// cannot take one build's functions for the other's.
#ifndef THAW_CUSTOM_OP_GPU_H_
#define THAW_CUSTOM_OP_GPU_H_

#include "thaw/custom_op.h"  // IWYU pragma: export

#ifdef __CUDACC__
#include <cuda_runtime.h>
// Marks a function that a GPU may run.
#define THAW_HOST_DEVICE __host__ __device__
#else
#define THAW_HOST_DEVICE
#endif

namespace thaw::plugin {

#ifdef __CUDACC__
inline namespace for_cuda {

// For KernelDef::Device.
inline constexpr int kGpu = THAW_DEVICE_CUDA;

// All of a kernel's work belongs on this stream.
inline cudaStream_t Stream(const KernelContext& context) {
  void* stream = nullptr;
  context.Call(&ThawHost::stream, &stream);
  return static_cast<cudaStream_t>(stream);
}

// Call it after a launch of your own.
inline void CheckLaunch() {
  const cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) return;
  throw Error(std::string("a launch failed: ") + cudaGetErrorString(status), THAW_INTERNAL);
}

template <typename Functor>
__global__ void RunForEach(int64_t count, const Functor functor) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    functor(i);
  }
}

// Queues `functor(i)` for each i below `count`, in no order. A functor is a struct of plain values
// and device pointers, with a THAW_HOST_DEVICE operator() that is const.
template <typename Functor>
void ForEach(const KernelContext& context, int64_t count, const Functor& functor) {
  constexpr int kThreads = 256;
  constexpr int64_t kEnoughBlocks = 1 << 16;  // Beyond this, threads take several items.
  if (count <= 0) return;
  const int64_t needed = (count - 1) / kThreads + 1;
  const auto blocks = static_cast<unsigned>(needed < kEnoughBlocks ? needed : kEnoughBlocks);
  RunForEach<<<blocks, kThreads, 0, Stream(context)>>>(count, functor);
  CheckLaunch();
}

}  // namespace for_cuda
#else
inline namespace for_simulator {

inline constexpr int kGpu = THAW_DEVICE_SIMULATED_GPU;

template <typename Functor>
void ForEach(const KernelContext& context, int64_t count, const Functor& functor) {
  static_assert(std::is_trivially_copyable_v<Functor>, "a functor is copied to the GPU as bytes");
  if (count <= 0) return;
  const struct Launch {
    int64_t count;
    Functor functor;
  } launch{count, functor};
  void (*body)(const void*) = [](const void* args) {
    const Launch& self = *static_cast<const Launch*>(args);
    // Backwards, to catch a kernel that counts on the order of its threads.
    for (int64_t i = self.count; i-- > 0;) self.functor(i);
  };
  context.Call(&ThawHost::launch_simulated, body, &launch, sizeof(launch));
}

}  // namespace for_simulator
#endif

}  // namespace thaw::plugin

#endif  // THAW_CUSTOM_OP_GPU_H_
