// Launches functors on a GPU's stream. A functor is a struct of plain values and device pointers.
#ifndef THAW_KERNELS_CUDA_LAUNCH_QUEUE_H_
#define THAW_KERNELS_CUDA_LAUNCH_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/launch/block.h"

#ifndef __CUDACC__
#include <functional>
#endif

namespace thaw::impl::gpu {

struct Grid {
  int64_t blocks = 1;
  int threads = 256;  // Whole warps.
  size_t shared_bytes = 0;
};

inline constexpr int64_t kMostBlocks = (int64_t{1} << 31) - 1;

#ifdef __CUDACC__
namespace queue_detail {

inline constexpr int kThreads = 256;
inline constexpr int64_t kEnoughBlocks = 1 << 16;  // Beyond this, threads take several items.

template <typename Functor>
__global__ void __launch_bounds__(kThreads)
    RunEach(int64_t count, const __grid_constant__ Functor functor) {
  const int64_t stride = int64_t{gridDim.x} * kThreads;
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < count; i += stride) functor(i);
}

// The bound keeps a kernel's registers within what the largest block can have.
template <typename Functor>
__global__ void __launch_bounds__(kMostThreads) RunBlocks(const __grid_constant__ Functor functor) {
  functor(Block());
}

}  // namespace queue_detail
#endif

class Queue {
 public:
  // `stream` is the module's own kind.
  explicit Queue(void* stream) : stream_(stream) {}

  // Calls `functor(i)` for each i below `count`, in no order.
  template <typename Functor>
  void ForEach(int64_t count, const Functor& functor) {
    CheckFunctor<Functor>();
    if (count <= 0) return;
#ifdef __CUDACC__
    using queue_detail::kEnoughBlocks;
    using queue_detail::kThreads;
    const int64_t needed = (count + kThreads - 1) / kThreads;
    const int64_t blocks = needed < kEnoughBlocks ? needed : kEnoughBlocks;
    queue_detail::RunEach<<<blocks, kThreads, 0, stream()>>>(count, functor);
    Check(cudaGetLastError());
#else
    // Backwards, to catch a kernel that counts on the order of its threads.
    Enqueue([=] {
      for (int64_t i = count; i-- > 0;) functor(i);
    });
#endif
  }

  // Calls `functor(block)` in each thread of each block.
  template <typename Functor>
  void ForBlocks(const Grid& grid, const Functor& functor) {
    CheckFunctor<Functor>();
    if (grid.blocks <= 0) return;
    if (grid.blocks > kMostBlocks || grid.threads <= 0 || grid.threads > kMostThreads ||
        grid.threads % kWarpSize != 0 || grid.shared_bytes > kMostSharedBytes) {
      return Fail("the grid is beyond what a GPU can launch");
    }
#ifdef __CUDACC__
    queue_detail::RunBlocks<<<grid.blocks, grid.threads, kReservedSharedBytes + grid.shared_bytes,
                              stream()>>>(functor);
    Check(cudaGetLastError());
#else
    EnqueueBlocks(grid, functor);
#endif
  }

  // The first reason, a string literal, is what the launch returns.
  void Fail(const char* reason) {
    if (error_ == nullptr) error_ = reason;
  }
  const char* error() const { return error_; }

#ifdef __CUDACC__
  cudaStream_t stream() const { return static_cast<cudaStream_t>(stream_); }
  void Check(cudaError_t status) {
    if (status != cudaSuccess) Fail(cudaGetErrorString(status));
  }
#else
  // Defined by the simulator. Stands for a call to a library of device code, such as CUB.
  void Enqueue(std::function<void()> work);
#endif

 private:
  template <typename Functor>
  static constexpr void CheckFunctor() {
    constexpr size_t kMostParameterBytes = 4096 - sizeof(int64_t);
    static_assert(std::is_trivially_copyable_v<Functor> && sizeof(Functor) <= kMostParameterBytes);
  }

#ifndef __CUDACC__
  void EnqueueBlocks(const Grid& grid, std::function<void(const Block&)> body);
#endif

  void* stream_;
  const char* error_ = nullptr;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_LAUNCH_QUEUE_H_
