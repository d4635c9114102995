#include "kernels/product/pending_products.h"

#include <algorithm>
#include <utility>

#include "kernels/product/batch_product.h"
#include "kernels/product/matmul.h"
#include "kernels/product/product_tail.h"
#include "kernels/simd/gemm.h"

namespace thaw::impl {
namespace {

constexpr int64_t kMostRowsPending = 128;

// A sum that is smaller than the store would be stays in the cache anyway.
bool IsWorthWaiting(int64_t rows, const Shape& sum) {
  return 2 * rows <= kMostRowsPending && sum.num_elements() > kMostRowsPending * (sum[0] + sum[1]);
}

void AddProduct(const MatrixView& x, const MatrixView& y, Tensor& sum, ThreadPool& pool) {
  if (!sum.is_exclusive()) sum = sum.Clone();
  Gemm(x.Transposed(), y, {.data = sum.data<float>(), .row_stride = y.columns, .accumulate = true},
       &pool);
}

MatrixView FirstRows(const Tensor& matrix, int64_t rows) {
  return MatrixView::Dense(matrix.data<float>(), rows, matrix.dim(1));
}

}  // namespace

Status PendingProducts::Add(const Tensor& x, const Tensor& y, bool broadcasts, Tensor& sum,
                            ThreadPool& pool) {
  THAW_ASSIGN_OR_RETURN(const Shape product_shape,
                        MatMulProductShape({x, true}, {y, false}, Batches::kNone));
  const int64_t rows = x.dim(0);
  if (rows_ > 0 && (rows_ + rows > kMostRowsPending || product_shape != shape())) {
    THAW_RETURN_IF_ERROR(Finish(sum, pool));
  }
  if (sum.shape() != product_shape) {
    THAW_REQUIRE(broadcasts, "the terms must have the same shape, but have ", product_shape,
                 " and ", sum.shape());
    Tensor product = Tensor::Zeros(DType::kFloat, product_shape);
    AddProduct(FirstRows(x, rows), FirstRows(y, rows), product, pool);
    return AddBroadcasting(std::exchange(sum, std::move(product)), sum, pool);
  }
  if (IsWorthWaiting(rows, product_shape)) {
    Append(x, y);
  } else {
    AddProduct(FirstRows(x, rows), FirstRows(y, rows), sum, pool);
  }
  return OkStatus();
}

Status PendingProducts::Finish(Tensor& sum, ThreadPool& pool) {
  if (rows_ == 0) return OkStatus();
  THAW_REQUIRE(sum.dtype() == DType::kFloat && sum.device() == nullptr && sum.shape() == shape(),
               "the sum must be floats of shape ", shape(), " on the host, but is ", sum);
  AddProduct(FirstRows(xs_, rows_), FirstRows(ys_, rows_), sum, pool);
  rows_ = 0;
  return OkStatus();
}

// Copies, as a variable's elements may change.
void PendingProducts::Append(const Tensor& x, const Tensor& y) {
  if (!xs_.has_value() || Shape{x.dim(1), y.dim(1)} != shape()) {
    ys_ = Tensor(DType::kFloat, {kMostRowsPending, y.dim(1)});
    xs_ = Tensor(DType::kFloat, {kMostRowsPending, x.dim(1)});
  }
  std::ranges::copy(x.values<float>(), xs_.data<float>() + rows_ * x.dim(1));
  std::ranges::copy(y.values<float>(), ys_.data<float>() + rows_ * y.dim(1));
  rows_ += x.dim(0);
}

HiddenBytes PendingProducts::Forecast(const Shape& x, const Shape& y) {
  if (x.rank() != 2 || y.rank() != 2 || !IsWorthWaiting(x[0], {x[1], y[1]})) return {};
  return {.kept = kMostRowsPending * (x[1] + y[1]) * int64_t{sizeof(float)}};
}

}  // namespace thaw::impl
