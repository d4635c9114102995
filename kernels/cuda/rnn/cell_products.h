// The products of the recurrent cells, on dense matrices.
#ifndef THAW_KERNELS_CUDA_RNN_CELL_PRODUCTS_H_
#define THAW_KERNELS_CUDA_RNN_CELL_PRODUCTS_H_

#include <cstdint>

#include "kernels/cuda/product/gemm.h"

namespace thaw::impl::gpu {

// Rows [first, first + count) of a tensor whose rows run along its last axis.
inline Tensor RowRange(const Tensor& tensor, int64_t first, int64_t count) {
  const int64_t columns = tensor.shape().back();
  return tensor.View(first * columns, {count, columns});
}

// A cell's weights have the rows for x, and below them those for h.
struct WeightHalves {
  WeightHalves(const Tensor& weights, int64_t inputs)
      : from_x(RowRange(weights, 0, inputs)),
        from_h(RowRange(weights, inputs, weights.dim(0) - inputs)) {}

  Tensor from_x;
  Tensor from_h;
};

struct ProductForm {
  bool transposes_a = false;
  bool transposes_b = false;
  bool accumulates = false;
};

// c = a * b
inline void MultiplyMatrices(Gpu& gpu, const Tensor& a, const Tensor& b, Tensor c,
                             ProductForm form = {}) {
  Gemm(gpu, {.dtype = c.dtype(),
             .m = c.dim(0),
             .n = c.dim(1),
             .k = a.dim(form.transposes_a ? 0 : 1),
             .a = {gpu.In(a), a.dim(1), form.transposes_a},
             .b = {gpu.In(b), b.dim(1), form.transposes_b},
             .c = gpu.Out(c),
             .c_row_stride = c.dim(1),
             .accumulates = form.accumulates});
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RNN_CELL_PRODUCTS_H_
