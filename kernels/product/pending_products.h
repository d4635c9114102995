// With few rows, `sum += transpose(x) @ y` is mostly a pass over the sum. So the rows of many such
// products wait, and are multiplied at once.
#ifndef THAW_KERNELS_PRODUCT_PENDING_PRODUCTS_H_
#define THAW_KERNELS_PRODUCT_PENDING_PRODUCTS_H_

#include "core/op_schema.h"
#include "core/thread_pool.h"

namespace thaw::impl {

// All tensors are float32, on the host.
class PendingProducts {
 public:
  // Adds the product to `sum`, now or later. Unless it `broadcasts`, their shapes must be equal.
  Status Add(const Tensor& x, const Tensor& y, bool broadcasts, Tensor& sum, ThreadPool& pool);
  // Adds what still waits.
  Status Finish(Tensor& sum, ThreadPool& pool);

  // What a store holds for operands of these shapes.
  static HiddenBytes Forecast(const Shape& x, const Shape& y);

 private:
  Shape shape() const { return {xs_.dim(1), ys_.dim(1)}; }
  void Append(const Tensor& x, const Tensor& y);

  Tensor xs_;
  Tensor ys_;
  int64_t rows_ = 0;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_PENDING_PRODUCTS_H_
