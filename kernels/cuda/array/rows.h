// The gathers and scatters of kernels/array/{gather,scatter}.h work as they are on tensors that are
// all on a GPU. Shapes are checked at once and indices by deferred checks, so nothing waits.
#ifndef THAW_KERNELS_CUDA_ARRAY_ROWS_H_
#define THAW_KERNELS_CUDA_ARRAY_ROWS_H_

#include "kernels/array/scatter.h"  // IWYU pragma: export

namespace thaw::impl::gpu {

// The dtypes that a GPU can scatter in that mode.
constexpr DTypeSet ScatterTypes(ScatterMode mode) {
  using enum ScatterMode;
  return mode == kUpdate || mode == kAdd || mode == kSub ? kPlain : kPlain - kComplexes;
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_ROWS_H_
