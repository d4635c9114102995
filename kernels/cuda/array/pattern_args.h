// Routines in which a formula gives each element of the result. `unit` is in bytes.
#ifndef THAW_KERNELS_CUDA_ARRAY_PATTERN_ARGS_H_
#define THAW_KERNELS_CUDA_ARRAY_PATTERN_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/array/divisor.h"
#include "kernels/cuda/array/element_arg.h"
#include "kernels/cuda/array/units.h"

namespace thaw::impl::gpu {

// Pads, mirrors or rolls. Sizes on the last axis are in units.
struct ExtendArgs {
  struct Axis {
    Divisor extended;
    int64_t size = 0;
    int64_t before = 0;
  };

  const void* input = nullptr;
  void* output = nullptr;
  int64_t count = 0;
  int unit = 1;
  bool mirrors = false;
  bool wraps = false;
  int gap = 0;
  ElementArg value;
  int rank = 0;
  Axis axes[kMostWalkedAxes];
};

// From [outer, length, inner] to [outer, size, inner].
struct FoldMirrorArgs {
  const void* padded;
  void* sums;
  DType dtype;
  int64_t count;
  int64_t length;
  Divisor size;
  Divisor inner;
  int64_t before;
  int gap;
};

// Strides are in units. A length above `steps` is a bad one.
struct ReverseSequenceArgs {
  const void* input;
  void* output;
  const int64_t* lengths;
  int64_t count;
  int unit;
  Divisor batch_stride;
  Divisor batch;
  Divisor time_stride;
  Divisor steps;
};

// From indices[outer, inner] to [outer, depth, inner].
struct OneHotArgs {
  const void* indices;
  DType index_type;
  const void* on;
  const void* off;
  void* output;
  int64_t count;
  int unit;
  Divisor depth;
  Divisor inner;
};

struct KeepBandArgs {
  void* matrices;
  int64_t count;
  int unit;
  Divisor rows;
  Divisor columns;
  int64_t below;
  int64_t above;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_PATTERN_ARGS_H_
