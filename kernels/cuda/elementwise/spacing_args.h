#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_SPACING_ARGS_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_SPACING_ARGS_H_

#include <cstdint>

#include "core/dtype.h"

namespace thaw::impl::gpu {

// A number that keeps its value in whichever type device code computes.
struct HostNumber {
  double real;
  int64_t whole;
};

struct SequenceArgs {
  HostNumber start;
  HostNumber step_or_stop;
  bool has_stop;
  void* output;
  DType dtype;
  int64_t count;
};

// Each row of `values` is looked up in its row of `bounds`. Both have the compute type `dtype`.
struct SearchArgs {
  const void* bounds;
  int64_t bounds_in_row;
  const void* values;
  int64_t values_in_row;
  int64_t count;
  DType dtype;
  bool is_upper;
  void* positions;
  DType position_type;
};

struct CrossArgs {
  const void* left;
  const void* right;
  void* product;
  DType dtype;
  int64_t count;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_SPACING_ARGS_H_
