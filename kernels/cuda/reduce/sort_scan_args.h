#ifndef THAW_KERNELS_CUDA_REDUCE_SORT_SCAN_ARGS_H_
#define THAW_KERNELS_CUDA_REDUCE_SORT_SCAN_ARGS_H_

#include <cstddef>
#include <cstdint>

namespace thaw::impl::gpu {

// A routine that takes this is launched twice. With no memory, it only sets the size it needs.
struct CubScratch {
  void* memory = nullptr;
  size_t* bytes = nullptr;  // On the host.
};

struct InclusiveSumArgs {
  const int64_t* input;
  int64_t* output;
  int64_t count;
  CubScratch scratch = {};
};

struct SortPairsArgs {
  const uint64_t* keys;
  const int64_t* values;
  uint64_t* sorted_keys;
  int64_t* sorted_values;
  int64_t count;
  int key_bits;
  CubScratch scratch = {};
};

struct CountUpArgs {
  int64_t* output;
  int64_t count;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_SORT_SCAN_ARGS_H_
