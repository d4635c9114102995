#ifndef THAW_KERNELS_CUDA_REDUCE_TOP_K_ARGS_H_
#define THAW_KERNELS_CUDA_REDUCE_TOP_K_ARGS_H_

#include <cstddef>
#include <cstdint>

#include "core/dtype.h"

namespace thaw::impl::gpu {

// What one block can select: its winners must fit in shared memory, and its counts in 32 bits.
inline constexpr int64_t kLargestSelectedK = 2048;
inline constexpr int64_t kLongestSelectedRow = INT32_MAX;

struct TopKArgs {
  const void* input;
  DType dtype;
  size_t width;
  int64_t rows;
  int64_t columns;
  int64_t k;
  void* values;
  void* indices;
  DType index_type;
};

// The other three steps of TopK by sorting. Better elements get lower keys.
struct TopKKeysArgs {
  TopKArgs top;
  uint64_t* keys;
};

struct RowsOfPositionsArgs {
  const int64_t* positions;
  int64_t* rows;
  int64_t count;
  int64_t columns;
};

struct TakeSortedArgs {
  TopKArgs top;
  const int64_t* positions;  // In the whole input: row by row, and best first.
};

struct InTopKArgs {
  const float* scores;
  const void* targets;
  DType target_type;
  int64_t rows;
  int64_t classes;
  int64_t k;
  bool* is_in;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_TOP_K_ARGS_H_
