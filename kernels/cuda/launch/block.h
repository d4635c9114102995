// What a thread sees of the block that it runs in, and reductions across threads.
#ifndef THAW_KERNELS_CUDA_LAUNCH_BLOCK_H_
#define THAW_KERNELS_CUDA_LAUNCH_BLOCK_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/cuda/launch/qualifiers.h"

namespace thaw::impl::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr int kMostThreads = 1024;
inline constexpr size_t kLargestShuffle = 16;
// The start of shared memory is BlockReduce's.
inline constexpr size_t kReservedSharedBytes = kMostThreads / kWarpSize * kLargestShuffle;
inline constexpr size_t kMostSharedBytes = 48 * 1024 - kReservedSharedBytes;

#ifdef __CUDACC__

// Every thread of the block must reach each Sync, and every lane of a warp each Shuffle.
class Block {
 public:
  __device__ int64_t index() const { return blockIdx.x; }
  __device__ int64_t count() const { return gridDim.x; }
  __device__ int thread() const { return threadIdx.x; }
  __device__ int threads() const { return blockDim.x; }
  __device__ void Sync() const { __syncthreads(); }

  // The `value` of that lane of this warp.
  template <typename T>
  __device__ T Shuffle(T value, int lane) const {
    int words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof(T));
    for (int& word : words) word = __shfl_sync(0xffffffffU, word, lane);
    memcpy(&value, words, sizeof(T));
    return value;
  }

  __device__ char* all_shared() const {
    extern __shared__ __align__(16) char memory[];
    return memory;
  }
};

#else

// Defined by the simulator, which runs each thread as a fiber.
class Block {
 public:
  struct Team;
  Block(Team& team, int thread) : team_(&team), thread_(thread) {}

  int64_t index() const;
  int64_t count() const;
  int thread() const { return thread_; }
  int threads() const;
  void Sync() const;

  template <typename T>
  T Shuffle(T value, int lane) const {
    static_assert(sizeof(T) <= kLargestShuffle && std::is_trivially_copyable_v<T>);
    Exchange(&value, sizeof(T), lane);
    return value;
  }

  char* all_shared() const;

 private:
  void Exchange(void* value, size_t bytes, int lane) const;

  Team* team_;
  int thread_;
};

#endif

THAW_DEVICE inline int LaneOf(const Block& block) { return block.thread() % kWarpSize; }
THAW_DEVICE inline int WarpOf(const Block& block) { return block.thread() / kWarpSize; }

// The shared memory that the launch asked for. It starts out undefined.
template <typename T>
THAW_DEVICE T* SharedMemory(const Block& block) {
  return reinterpret_cast<T*>(block.all_shared() + kReservedSharedBytes);
}

// Every lane gets the result. `combine` must be commutative.
template <typename T, typename Combine>
THAW_DEVICE T WarpReduce(const Block& block, T value, Combine combine) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = combine(value, block.Shuffle(value, LaneOf(block) ^ distance));
  }
  return value;
}

// Every thread gets the result. It synchronises the block.
template <typename T, typename Combine>
THAW_DEVICE T BlockReduce(const Block& block, T value, Combine combine) {
  static_assert(sizeof(T) <= kLargestShuffle);
  T* of_warp = reinterpret_cast<T*>(block.all_shared());
  value = WarpReduce(block, value, combine);
  block.Sync();  // An earlier reduction may still be reading.
  if (LaneOf(block) == 0) of_warp[WarpOf(block)] = value;
  block.Sync();
  value = of_warp[0];
  for (int warp = 1; warp < block.threads() / kWarpSize; ++warp) {
    value = combine(value, of_warp[warp]);
  }
  return value;
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_LAUNCH_BLOCK_H_
