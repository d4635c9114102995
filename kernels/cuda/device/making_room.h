#ifndef THAW_KERNELS_CUDA_DEVICE_MAKING_ROOM_H_
#define THAW_KERNELS_CUDA_DEVICE_MAKING_ROOM_H_

#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/device/pool.h"

namespace thaw::impl::gpu {

// For a call to the driver that takes memory outside the pool, as opening a library does.
// It is out of memory only if it still fails once the pool has given back its idle blocks.
template <typename Call>
void CallMakingRoom(Gpu& gpu, const Call& call) {
  const DriverStatus first = call();
  if (!first.is_out_of_memory) return ThrowIfFailed(first);
  static_cast<Pool&>(gpu.allocator()).GiveBackIdle();
  ThrowIfFailed(call());
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_MAKING_ROOM_H_
