#ifndef THAW_KERNELS_CUDA_SEGMENT_SEARCH_ARGS_H_
#define THAW_KERNELS_CUDA_SEGMENT_SEARCH_ARGS_H_

#include <cstddef>
#include <cstdint>

#include "core/dtype.h"

namespace thaw::impl::gpu {

inline constexpr int64_t kNonzeroChunk = 512;  // Elements for each warp.

// Launched twice: to fill `counts`, and then, with their exclusive sums, to fill `positions`.
struct FindNonzerosArgs {
  const void* input;
  DType dtype;
  int64_t size;
  int64_t* counts = nullptr;  // One for each chunk.
  const int64_t* starts = nullptr;
  int64_t* positions = nullptr;  // Flat ones, `stride` apart.
  int64_t stride = 1;
};

// Each row of `rank` coordinates has a flat position in column `axis`. This leaves the coordinate
// along that axis there, and the flat position in the earlier axes in the column before.
struct SplitOffAxisArgs {
  int64_t* coordinates;
  int64_t count;
  int rank;
  int axis;
  int64_t axis_size;
};

// The `count` slices along the middle axis of [outer, count, inner].
struct Slices {
  const void* data;
  DType dtype;
  size_t width;
  int64_t outer;
  int64_t count;
  int64_t inner;
};

struct FindFirstsArgs {
  Slices slices;
  int64_t* table;  // Zeros: a power of two of them, more than the slices.
  int64_t table_size;
  int64_t* firsts;    // For each slice, the first that equals it.
  int64_t* is_first;  // 0 or 1.
};

struct WriteUniqueArgs {
  Slices slices;
  const int64_t* firsts;
  const int64_t* firsts_before;  // The exclusive sums of is_first.
  int64_t unique_count;
  void* unique;
  DType index_type;
  void* ids;
  void* counts;  // Zeros, or null.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_SEGMENT_SEARCH_ARGS_H_
