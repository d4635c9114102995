#ifndef THAW_KERNELS_CUDA_REDUCE_KEY_BITS_H_
#define THAW_KERNELS_CUDA_REDUCE_KEY_BITS_H_

#include "core/dtype.h"

namespace thaw::impl::gpu {

// How many low bits of an OrderKey decide its order.
constexpr int OrderKeyBits(DType dtype) {
  return (DType::kDouble | DType::kInt64 | DType::kUint64).contains(dtype) ? 64 : 32;
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_KEY_BITS_H_
