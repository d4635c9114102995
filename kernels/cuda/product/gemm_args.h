#ifndef THAW_KERNELS_CUDA_PRODUCT_GEMM_ARGS_H_
#define THAW_KERNELS_CUDA_PRODUCT_GEMM_ARGS_H_

#include <cstdint>

#include "core/dtype.h"

namespace thaw::impl::gpu {

// Row-major matrices in a GPU's memory. Strides are in elements.
struct GemmOperand {
  const void* data;
  int64_t row_stride;  // As stored.
  bool transpose = false;
  int64_t batch_stride = 0;
};

// c[m, n] = a[m, k] * b[k, n], for each of `batch` products.
struct GemmArgs {
  DType dtype;  // Any of kNumbers. Halves accumulate in float, and integers wrap.
  int64_t m;
  int64_t n;
  int64_t k;
  GemmOperand a;
  GemmOperand b;
  void* c;
  int64_t c_row_stride;
  bool accumulates = false;  // Adds to c.
  int64_t batch = 1;
  int64_t c_batch_stride = 0;
  bool conjugates = false;  // The operands that it transposes.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_PRODUCT_GEMM_ARGS_H_
