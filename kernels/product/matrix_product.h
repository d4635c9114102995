// A plain matrix product in any compute dtype.
#ifndef THAW_KERNELS_PRODUCT_MATRIX_PRODUCT_H_
#define THAW_KERNELS_PRODUCT_MATRIX_PRODUCT_H_

#include <cstdint>

#include "core/dtype.h"
#include "core/thread_pool.h"

namespace thaw::impl {

// A row-major matrix as it lies in memory. `stride` is the distance between its rows, in elements.
struct ProductOperand {
  const void* data = nullptr;
  int64_t stride = 0;
  bool transpose = false;  // Without conjugation.
};

// C[m,n] = A[m,k] B[k,n], where the sizes are those after any transposition.
struct MatrixProduct {
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  ProductOperand a;
  ProductOperand b;
  void* c = nullptr;
  int64_t c_stride = 0;
  bool accumulate = false;  // C += A B.
};

// `dtype` is one of kComputeTypes; float32 takes the tuned path. `pool` may be null.
void Multiply(DType dtype, const MatrixProduct& product, ThreadPool* pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_MATRIX_PRODUCT_H_
