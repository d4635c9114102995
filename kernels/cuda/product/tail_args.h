#ifndef THAW_KERNELS_CUDA_PRODUCT_TAIL_ARGS_H_
#define THAW_KERNELS_CUDA_PRODUCT_TAIL_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/array/divisor.h"
#include "kernels/simd/epilogue.h"

namespace thaw::impl::gpu {

// Element i of the result takes element `i / repeats % count`.
struct TailOperand {
  const void* data = nullptr;
  Divisor repeats;
  Divisor count;
};

// values = activation(batch_norm(values) + addends)
struct TailArgs {
  static constexpr int kMostAddends = 3;

  DType dtype;
  void* values;
  int64_t count;
  TailOperand scale;  // Null for no batch norm. The next three are laid out alike.
  const void* offset = nullptr;
  const void* mean = nullptr;
  const void* variance = nullptr;
  float epsilon = 0;
  int addend_count = 0;
  TailOperand addends[kMostAddends];
  Activation activation;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_PRODUCT_TAIL_ARGS_H_
