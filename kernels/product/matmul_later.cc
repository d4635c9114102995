// _AddProductLater: sum + transpose(x) @ y, in a loop where nothing else reads the sum.
//
// With few rows, such a product is mostly a pass over the sum. So the rows of many steps wait in a
// store, and are multiplied when it is full, or by _AddPendingProducts after the loop.
#include <algorithm>
#include <memory>
#include <utility>

#include "core/op.h"
#include "kernels/product/batch_product.h"
#include "kernels/product/matmul.h"
#include "kernels/product/ops.h"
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

class PendingProducts final : public Object {
 public:
  std::string Describe() const override { return "the products that a sum still lacks"; }

  bool HasRoomFor(const Tensor& x, const Tensor& y) const {
    return rows_ == 0 ||
           (rows_ + x.dim(0) <= kMostRowsPending && Shape{x.dim(1), y.dim(1)} == shape());
  }

  // Copies, as a variable's elements may change.
  void Append(const Tensor& x, const Tensor& y) {
    if (!xs_.has_value() || Shape{x.dim(1), y.dim(1)} != shape()) {
      ys_ = Tensor(DType::kFloat, {kMostRowsPending, y.dim(1)});
      xs_ = Tensor(DType::kFloat, {kMostRowsPending, x.dim(1)});
    }
    std::ranges::copy(x.values<float>(), xs_.data<float>() + rows_ * x.dim(1));
    std::ranges::copy(y.values<float>(), ys_.data<float>() + rows_ * y.dim(1));
    rows_ += x.dim(0);
  }

  Status AddTo(Tensor& sum, ThreadPool& pool) {
    if (rows_ == 0) return OkStatus();
    THAW_REQUIRE(sum.shape() == shape(), "the sum must have shape ", shape(), ", but has ",
                 sum.shape());
    AddProduct(FirstRows(xs_, rows_), FirstRows(ys_, rows_), sum, pool);
    rows_ = 0;
    return OkStatus();
  }

 private:
  Shape shape() const { return {xs_.dim(1), ys_.dim(1)}; }

  Tensor xs_;
  Tensor ys_;
  int64_t rows_ = 0;
};

StatusOr<PendingProducts*> PendingProductsAt(const KernelContext& context, int input) {
  return context.object<PendingProducts>(input, "a store of pending products");
}

Status NewPendingProducts(KernelContext& context) {
  context.SetOutput(0, Tensor::Handle(DType::kVariant, std::make_shared<PendingProducts>()));
  return OkStatus();
}

Status AddProductLater(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Tensor& y = context.input(1);
  THAW_ASSIGN_OR_RETURN(const Shape shape,
                        MatMulProductShape({x, true}, {y, false}, Batches::kNone));
  THAW_ASSIGN_OR_RETURN(PendingProducts * pending, PendingProductsAt(context, 3));
  Tensor& sum = context.SetOutput(0, context.TakeInput(2));
  if (!pending->HasRoomFor(x, y)) THAW_RETURN_IF_ERROR(pending->AddTo(sum, context.pool()));
  const int64_t rows = x.dim(0);
  if (sum.shape() != shape) {
    THAW_REQUIRE(context.attrs().Bool("broadcasts"),
                 "the terms must have the same shape, but have ", shape, " and ", sum.shape());
    Tensor product = Tensor::Zeros(DType::kFloat, shape);
    AddProduct(FirstRows(x, rows), FirstRows(y, rows), product, context.pool());
    return AddBroadcasting(std::exchange(sum, std::move(product)), sum, context.pool());
  }
  if (IsWorthWaiting(rows, shape)) {
    pending->Append(x, y);
  } else {
    AddProduct(FirstRows(x, rows), FirstRows(y, rows), sum, context.pool());
  }
  return OkStatus();
}

Status AddPendingProducts(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(PendingProducts * pending, PendingProductsAt(context, 1));
  return pending->AddTo(context.SetOutput(0, context.TakeInput(0)), context.pool());
}

Status AddProductLaterShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(
      PartialShape shape,
      BroadcastPartialShapes({context.input(0).dim(1), context.input(1).dim(1)}, context.input(2)));
  context.Set(0, std::move(shape));
  return OkStatus();
}

double AddProductLaterFlops(const OpCall& /*call*/, std::span<const Shape> inputs,
                            std::span<const Shape> /*outputs*/) {
  return 2.0 * inputs[0].num_elements() * inputs[1][1];
}

HiddenBytes PendingRows(const OpCall& /*call*/, std::span<const Shape> inputs, int /*threads*/) {
  if (inputs[0].rank() != 2 || inputs[1].rank() != 2) return {};
  const Shape sum = {inputs[0][1], inputs[1][1]};
  if (!IsWorthWaiting(inputs[0][0], sum)) return {};
  return {.kept = kMostRowsPending * (sum[0] + sum[1]) * int64_t{sizeof(float)}};
}

}  // namespace

void RegisterMatMulLaterOps(Registry& registry) {
  registry.Op("_PendingProducts() -> (store: variant)")
      .Shape(ScalarShapes)
      .Kernel(NewPendingProducts);
  registry.Op("_AddProductLater(x: float, y: float, sum: float, store: variant) -> (output: float)")
      .Attrs("broadcasts: bool = true")
      .Shape(AddProductLaterShape)
      .Flops(AddProductLaterFlops)
      .Hides(PendingRows)
      .Kernel(AddProductLater);
  registry.Op("_AddPendingProducts(sum: float, store: variant) -> (output: float)")
      .Shape(SameAsInput<>)
      .Kernel(AddPendingProducts);
}

}  // namespace thaw::impl
