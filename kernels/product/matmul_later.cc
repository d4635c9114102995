// _AddProductLater: sum + transpose(x) @ y, in a loop where nothing else reads the sum. The product
// may wait in a store, at the longest until _AddPendingProducts after the loop.
#include <memory>
#include <utility>

#include "core/op.h"
#include "kernels/product/ops.h"
#include "kernels/product/pending_products.h"

namespace thaw::impl {
namespace {

struct ProductStore final : Object {
  std::string Describe() const override { return "the products that a sum still lacks"; }

  PendingProducts pending;
};

StatusOr<ProductStore*> ProductStoreAt(const KernelContext& context, int input) {
  return context.object<ProductStore>(input, "a store of pending products");
}

Status NewPendingProducts(KernelContext& context) {
  context.SetOutput(0, Tensor::Handle(DType::kVariant, std::make_shared<ProductStore>()));
  return OkStatus();
}

Status AddProductLater(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(ProductStore * store, ProductStoreAt(context, 3));
  return store->pending.Add(context.input(0), context.input(1), context.attrs().Bool("broadcasts"),
                            context.SetOutput(0, context.TakeInput(2)), context.pool());
}

Status AddPendingProducts(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(ProductStore * store, ProductStoreAt(context, 1));
  return store->pending.Finish(context.SetOutput(0, context.TakeInput(0)), context.pool());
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
  return PendingProducts::Forecast(inputs[0], inputs[1]);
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
