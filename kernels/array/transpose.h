#ifndef THAW_KERNELS_ARRAY_TRANSPOSE_H_
#define THAW_KERNELS_ARRAY_TRANSPOSE_H_

#include "core/tensor.h"
#include "core/thread_pool.h"

namespace thaw::impl {

// Axis i of the result is axis `perm[i]` of `tensor`, whose memory it shares where only axes of
// size 1 move. Takes any dtype. `perm` must be a permutation of [0, rank).
Tensor Transposed(const Tensor& tensor, const Shape& perm, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_TRANSPOSE_H_
