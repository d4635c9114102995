// Prefix sums and sorting, for other GPU kernels. Neither waits for the GPU.
#ifndef THAW_KERNELS_CUDA_REDUCE_SORT_SCAN_H_
#define THAW_KERNELS_CUDA_REDUCE_SORT_SCAN_H_

#include "kernels/cuda/device/gpu.h"

namespace thaw::impl::gpu {

// For n int64 `counts`, a vector of the n + 1 sums of the first 0, 1, ... n of them.
Tensor ExclusiveSum(Gpu& gpu, const Tensor& counts);

// One element of an integer tensor. It waits for the GPU.
int64_t DownloadInt(const Tensor& tensor, int64_t index);

struct SortedPairs {
  Tensor keys;
  Tensor values;
};

// Sorts int64 `keys` upwards by their lowest `key_bits`, taken as unsigned; each 8 bits cost a
// pass. Equal keys keep their order. `values` are int64 too, and default to the keys' positions.
SortedPairs StableSort(Gpu& gpu, const Tensor& keys, int key_bits, const Tensor& values = {});

// The `key_bits` for keys from 0 to `largest`.
int KeyBitsFor(int64_t largest);

// Roughly what StableSort takes for each key: the pairs going in, coming out, and in between.
inline constexpr int64_t kSortBytesPerKey = 48;

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_SORT_SCAN_H_
