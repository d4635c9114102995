// _MatMulAhead: tail(concat(item, state) @ weights), in a loop that walks along a sequence.
//
// A product of a few rows waits for its weights. So the items' share is computed for a block of
// steps at once, and each step multiplies only the state, if there is one. The sequence and the
// index are hints: a block serves an item only if it was made from the very same numbers.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "core/op.h"
#include "core/packing_kernel.h"
#include "kernels/product/ops.h"
#include "kernels/product/product_tail.h"
#include "kernels/simd/gemm.h"
#include "kernels/simd/gemm_memory.h"

namespace thaw::impl {
namespace {

constexpr int64_t kRowsAhead = 48;

// What one run keeps from step to step.
struct ProductsAhead final : Object {
  std::string Describe() const override { return "the products of the coming steps"; }

  // Null unless `item` is the one at `index` of the block.
  const float* Find(const Tensor& item, int64_t index) const {
    if (!items.has_value() || index < first || index - first >= items.dim(0) ||
        items.dim(1) != item.dim(0) || items.dim(2) != item.dim(1) ||
        std::memcmp(items.data<float>() + (index - first) * item.size(), item.data<float>(),
                    item.bytes()) != 0) {
      return nullptr;
    }
    return products.data<float>() + (index - first) * item.dim(0) * products.dim(1);
  }

  Tensor items;  // A copy, as a variable's elements may change.
  Tensor products;
  int64_t first = 0;
  int64_t latest_index = -1;
};

Status NewProductsAhead(KernelContext& context) {
  context.SetOutput(0, Tensor::Handle(DType::kVariant, std::make_shared<ProductsAhead>()));
  return OkStatus();
}

MatrixView AsMatrix(const Tensor& tensor) {
  return MatrixView::Dense(tensor.data<float>(), tensor.shape().Product(0, tensor.rank() - 1),
                           tensor.shape().back());
}

class MatMulAhead final : public Kernel, public PackingKernel {
 public:
  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(const ProductTail tail, ProductTail::Parse(context.call()));
    activation_ = tail.activation();
    has_bias_ = context.attrs().Int("N") > 0;
    has_state_ = context.attrs().Int("M") > 0;
    const Tensor* weights = context.constant(1);
    if (weights == nullptr || weights->rank() != 2) return OkStatus();
    weights_ = context.Derive<PackedMatrix>(
        1, "", [&] { return PackedMatrix(AsMatrix(*weights), &context.pool()); });
    context.ReleaseConstant(1);
    return OkStatus();
  }

  PackedWeights ForecastPacking(const KernelContext& context) const override {
    const Tensor& weights = context.input(1);
    if (weights.rank() != 2) return {};
    return {1, PackedBytes(weights.dim(0), weights.dim(1))};
  }

  Status Run(KernelContext& context) const override {
    const Tensor& item = context.input(0);
    const Tensor* state = has_state_ ? &context.input(has_bias_ ? 3 : 2) : nullptr;
    THAW_RETURN_IF_ERROR(CheckOperands(context, item, state));
    THAW_ASSIGN_OR_RETURN(const float* sums, FindOrMakeAhead(context, item));
    const int64_t columns = weights_->columns();
    Tensor& output = context.Allocate(0, {item.dim(0), columns});
    if (sums == nullptr) {
      MultiplyItems(context, item, output);
      sums = output.data<float>();
    }
    if (state == nullptr) {
      ApplyEpilogue({.activation = activation_}, sums, output.data<float>(), output.size());
    } else {
      Gemm(AsMatrix(*state), PackedRows{*weights_, item.dim(1), state->dim(1)},
           {output.data<float>(), columns, false, {.residual = sums, .activation = activation_}},
           &context.pool());
    }
    return OkStatus();
  }

 private:
  Status CheckOperands(const KernelContext& context, const Tensor& item,
                       const Tensor* state) const {
    THAW_REQUIRE(
        weights_ != nullptr && (!has_bias_ || context.input(2).size() == weights_->columns()),
        "the weights must be a constant matrix, with a bias for each column");
    THAW_REQUIRE(item.rank() == 2, "an operand must have rank 2, but has shape ", item.shape());
    THAW_REQUIRE(state == nullptr || (state->rank() == 2 && state->dim(0) == item.dim(0)),
                 "cannot join ", item.shape(), " and ", state->shape(), " along axis 1");
    const int64_t depth = item.dim(1) + (state != nullptr ? state->dim(1) : 0);
    THAW_REQUIRE(depth == weights_->rows(), "cannot multiply ", Shape{item.dim(0), depth}, " by ",
                 context.input(1).shape(), ": the inner sizes are ", depth, " and ",
                 weights_->rows());
    return OkStatus();
  }

  void MultiplyItems(KernelContext& context, const Tensor& items, Tensor& products) const {
    const float* bias = has_bias_ ? context.input(2).data<float>() : nullptr;
    Gemm(AsMatrix(items), PackedRows{*weights_, 0, items.shape().back()},
         {products.data<float>(), weights_->columns(), false, {.bias = bias}}, &context.pool());
  }

  // The item's share of the sums, or null where it is better computed alone.
  StatusOr<const float*> FindOrMakeAhead(KernelContext& context, const Tensor& item) const {
    const int hints = context.num_inputs() - 3;
    const Tensor& sequence = context.input(hints);
    THAW_ASSIGN_OR_RETURN(ProductsAhead * ahead,
                          context.object<ProductsAhead>(hints + 2, "a store of products"));
    if (item.size() == 0 || context.input(hints + 1).size() == 0) return nullptr;
    const int64_t index = context.input(hints + 1).scalar<int32_t>();
    const bool is_next = std::abs(index - std::exchange(ahead->latest_index, index)) == 1;
    if (const float* found = ahead->Find(item, index)) return found;

    const int64_t steps = kRowsAhead / item.dim(0);
    if (!is_next || steps < 2 || sequence.rank() != 3 || index < 0 || index >= sequence.dim(0) ||
        sequence.shape().Slice(1) != item.shape() ||
        std::memcmp(sequence.data<float>() + index * item.size(), item.data<float>(),
                    item.bytes()) != 0) {
      return nullptr;
    }
    ahead->first = index - index % steps;  // So that a backward walk gains as much.
    const Shape shape = {std::min(steps, sequence.dim(0) - ahead->first), item.dim(0), item.dim(1)};
    ahead->items = sequence.View(ahead->first * item.size(), shape).Clone();
    ahead->products.Reset();
    ahead->products = Tensor(DType::kFloat, {shape[0] * shape[1], weights_->columns()});
    MultiplyItems(context, ahead->items, ahead->products);
    return ahead->Find(item, index);
  }

  std::shared_ptr<const PackedMatrix> weights_;
  Activation activation_;
  bool has_bias_ = false;
  bool has_state_ = false;
};

Status MatMulAheadShape(ShapeContext& context) {
  context.Set(0, {context.input(0).dim(0), context.input(1).dim(1)});
  return OkStatus();
}

double MatMulAheadFlops(const OpCall& /*call*/, std::span<const Shape> inputs,
                        std::span<const Shape> outputs) {
  return 2.0 * outputs[0][0] * inputs[1].num_elements();
}

// A block of items, and its products.
HiddenBytes MatMulAheadStore(const OpCall& /*call*/, std::span<const Shape> inputs,
                             int /*threads*/) {
  if (inputs[0].rank() != 2 || inputs[1].rank() != 2 || 2 * inputs[0][0] > kRowsAhead) return {};
  return {.kept = kRowsAhead * (inputs[0][1] + inputs[1][1]) * int64_t{sizeof(float)}};
}

}  // namespace

void RegisterMatMulAheadOps(Registry& registry) {
  registry.Op("_ProductsAhead() -> (store: variant)").Shape(ScalarShapes).Kernel(NewProductsAhead);
  registry
      .Op("_MatMulAhead(item: T, weights: T, bias: N * T, state: M * T, sequence: T, index: int32,"
          " store: variant) -> (output: T)")
      .Attrs(kTailAttrs)
      .Attrs("M: int >= 0")
      .Shape(MatMulAheadShape)
      .Flops(MatMulAheadFlops)
      .Hides(MatMulAheadStore)
      .Kernel<MatMulAhead>();
}

}  // namespace thaw::impl
