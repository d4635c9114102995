// `unit` is in bytes, and every other size in units.
#ifndef THAW_KERNELS_CUDA_ARRAY_COPY_ARGS_H_
#define THAW_KERNELS_CUDA_ARRAY_COPY_ARGS_H_

#include <cstdint>

#include "kernels/cuda/array/divisor.h"
#include "kernels/cuda/array/element_arg.h"
#include "kernels/cuda/array/units.h"

namespace thaw::impl::gpu {

struct FillArgs {
  ElementArg value;
  void* output;
  int64_t count;
  int unit;
};

struct CopiedAxis {
  Divisor size;
  int64_t from_stride = 0;
  int64_t to_stride = 0;
};

// A thread for each unit. The last axis is the one on which neighbours write side by side.
struct StridedCopyArgs {
  const void* from = nullptr;
  void* to = nullptr;
  int64_t count = 0;
  int unit = 1;
  int rank = 0;
  CopiedAxis axes[kMostWalkedAxes];
};

// For each position of `planes`, turns a matrix whose columns are contiguous into one whose rows
// are. A block takes one tile, whose sides are powers of two.
struct TransposeArgs {
  StridedCopyArgs planes;
  int64_t rows;
  int64_t columns;
  int64_t from_column_stride;
  int64_t to_row_stride;
  int height_bits;
  int width_bits;
  Divisor tiles_down;
  Divisor tiles_across;
};

// Copies between some adjacent columns of a matrix and the matrices that they are cut into.
struct ColumnsArgs {
  static constexpr int kMostPieces = 128;

  void* whole = nullptr;  // At the first of those columns.
  int64_t rows = 0;
  int64_t stride = 0;
  Divisor width;
  int unit = 1;
  bool joins = false;
  int count = 0;
  void* pieces[kMostPieces] = {};
  int64_t starts[kMostPieces + 1] = {};
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_COPY_ARGS_H_
