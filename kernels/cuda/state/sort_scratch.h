#ifndef THAW_KERNELS_CUDA_STATE_SORT_SCRATCH_H_
#define THAW_KERNELS_CUDA_STATE_SORT_SCRATCH_H_

#include <span>

#include "core/op_schema.h"
#include "kernels/cuda/reduce/sort_scan.h"

namespace thaw::impl::gpu {

// An update of a variable sorts its indices, so that repeated ones apply in order.
inline HiddenBytes BytesToSortUpdates(const OpCall& call, std::span<const Shape> inputs,
                                      int /*threads*/) {
  return {.scratch = inputs[call.input_range("indices").first].num_elements() * kSortBytesPerKey,
          .is_estimate = true};
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_STATE_SORT_SCRATCH_H_
