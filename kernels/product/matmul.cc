// MatMul, BatchMatMul, and their fused forms.
#include "kernels/product/matmul.h"

#include <complex>
#include <memory>
#include <utility>

#include "core/op.h"
#include "core/packing_kernel.h"
#include "kernels/product/batch_product.h"
#include "kernels/product/ops.h"
#include "kernels/product/product_tail.h"
#include "kernels/simd/gemm_memory.h"

namespace thaw::impl {
namespace {

Status CheckMatrixRank(const Shape& shape, Batches batches) {
  THAW_REQUIRE(batches == Batches::kNone ? shape.rank() == 2 : shape.rank() >= 2,
               "an operand must have rank 2", batches == Batches::kNone ? "" : " or more",
               ", but has shape ", shape);
  return OkStatus();
}

template <Batches kBatches>
Status MatMulShape(ShapeContext& context) {
  const auto [transpose_a, transpose_b] = TransposesOf(context.attrs(), kBatches);
  const PartialShape& a = context.input(0);
  const PartialShape& b = context.input(1);
  PartialShape batches[2];
  for (int i = 0; i < 2; ++i) {
    const PartialShape& input = context.input(i);
    if (!input.has_rank()) continue;
    THAW_RETURN_IF_ERROR(CheckMatrixRank(input.dims(), kBatches));
    batches[i] = input.dims().Slice(0, input.rank() - 2);
  }
  const int64_t a_inner = a.dim(transpose_a ? -2 : -1);
  const int64_t b_inner = b.dim(transpose_b ? -1 : -2);
  THAW_REQUIRE(a_inner == b_inner || a_inner == kUnknown || b_inner == kUnknown, "cannot multiply ",
               a, " by ", b, ": the inner sizes are ", a_inner, " and ", b_inner);
  PartialShape batch = PartialShape::Scalar();
  if (kBatches != Batches::kNone) {
    THAW_ASSIGN_OR_RETURN(batch, BroadcastPartialShapes(batches[0], batches[1]));
  }
  return ProductTail::InferShape(
      context, ConcatShapes(batch, {a.dim(transpose_a ? -1 : -2), b.dim(transpose_b ? -2 : -1)}));
}

template <Batches kBatches>
double MatMulFlops(const OpCall& call, std::span<const Shape> inputs,
                   std::span<const Shape> outputs) {
  const int64_t terms =
      PartialShape(inputs[0]).dim(TransposesOf(call.attrs, kBatches).first ? -2 : -1);
  return 2.0 * terms * outputs[0].num_elements();
}

template <Batches kBatches>
HiddenBytes MatMulScratch(const OpCall& call, std::span<const Shape> inputs, int /*threads*/) {
  const auto [transpose_a, transpose_b] = TransposesOf(call.attrs, kBatches);
  const PartialShape a = inputs[0];
  const PartialShape b = inputs[1];
  return {.scratch = GemmScratchBytes(a.dim(transpose_a ? -1 : -2), b.dim(transpose_b ? -1 : -2),
                                      b.dim(transpose_b ? -2 : -1))};
}

Tensor ToComputeType(const Tensor& input, DType dtype, bool conjugate) {
  Tensor operand = Convert(input, dtype);
  if (!conjugate || !kComplexes.contains(dtype)) return operand;
  operand = operand.Clone();
  Dispatch<kComplexes>(dtype, [&]<typename T>() {
    for (T& value : operand.values<T>()) value = std::conj(value);
  }).IgnoreError();
  return operand;
}

class MatMulKernel final : public Kernel, public PackingKernel {
 public:
  explicit MatMulKernel(Batches batches) : batches_(batches) {}

  Status Prepare(PrepareContext& context) override {
    std::tie(transpose_a_, transpose_b_) = TransposesOf(context.attrs(), batches_);
    THAW_ASSIGN_OR_RETURN(tail_, ProductTail::Parse(context.call()));
    const OpCall& call = context.call();
    const DType dtype = call.output_types[0];
    converts_ =
        kComplexes.contains(dtype) || call.input_types[0] != dtype || call.input_types[1] != dtype;
    if (converts_ || context.constant(1) == nullptr) return OkStatus();
    const MatrixStack b = {*context.constant(1), transpose_b_};
    if (CanBePacked(b)) {
      packed_ = context.Derive<PackedMatrix>(1, transpose_b_ ? "transposed" : "", [&] {
        return PackedMatrix(b.FloatMatrix(0), &context.pool());
      });
      context.ReleaseConstant(1);
    }
    return OkStatus();
  }

  PackedWeights ForecastPacking(const KernelContext& context) const override {
    const MatrixStack b = {context.input(1), transpose_b_};
    if (converts_ || !CanBePacked(b)) return {};
    return {1, PackedBytes(b.rows(), b.columns())};
  }

  Status Run(KernelContext& context) const override {
    if (!converts_) return RunOn(context, context.input(0), context.input(1));
    const DType dtype = context.output_type(0);
    const bool adjoints = batches_ != Batches::kNone;
    return RunOn(context, ToComputeType(context.input(0), dtype, adjoints && transpose_a_),
                 ToComputeType(context.input(1), dtype, adjoints && transpose_b_));
  }

 private:
  Status RunOn(KernelContext& context, const Tensor& x, const Tensor& y) const {
    const MatrixStack a = {x, transpose_a_};
    const MatrixStack b = {y, transpose_b_};
    THAW_ASSIGN_OR_RETURN(const Shape shape, MatMulProductShape(a, b, batches_));
    return tail_.Run(context, shape, nullptr, [&](const Epilogue& epilogue, Tensor& output) {
      MultiplyStacks(a, b, packed_.get(), epilogue, output, context.pool());
    });
  }

  Batches batches_;
  bool transpose_a_ = false;
  bool transpose_b_ = false;
  bool converts_ = false;
  ProductTail tail_;
  std::shared_ptr<const PackedMatrix> packed_;
};

// In the dtype of the product.
Term ProductInput(GradientContext& context, int index) {
  return context.Cast(context.input(index), context.call().output_types[0]);
}

void SetProductGradient(GradientContext& context, int index, Term gradient) {
  context.Set(index, context.Cast(gradient, context.call().input_types[index]));
}

Status MatMulGradient(GradientContext& context) {
  const auto product = [&](Term x, bool transpose_x, Term y, bool transpose_y) {
    return context.Op(
        "MatMul", {x, y},
        {{"transpose_a", Attr::Of(transpose_x)}, {"transpose_b", Attr::Of(transpose_y)}});
  };
  const auto [ta, tb] = TransposesOf(context.attrs(), Batches::kNone);
  const Term a = context.Conj(ProductInput(context, 0));
  const Term b = context.Conj(ProductInput(context, 1));
  const Term dz = context.gradient();
  SetProductGradient(context, 0, ta ? product(b, tb, dz, true) : product(dz, false, b, !tb));
  SetProductGradient(context, 1, tb ? product(dz, true, a, ta) : product(a, !ta, dz, false));
  return OkStatus();
}

// As an einsum, the sum over the axes that an operand was broadcast along is part of the
// product: weights shared by a batch get one matrix, never one for each item.
Status BatchMatMulGradient(GradientContext& context) {
  const auto [adj_x, adj_y] = TransposesOf(context.attrs(), Batches::kBroadcast);
  const bool is_adjoint[] = {adj_x, adj_y};
  const std::string equation =
      Cat(adj_x ? "...km" : "...mk", adj_y ? ",...nk" : ",...kn", "->...mn");
  for (int i = 0; i < 2; ++i) {
    const Term other = ProductInput(context, 1 - i);
    const Term gradient =
        context.Op("_EinsumBackprop",
                   {context.ShapeOf(context.input(i)), context.gradient(),
                    is_adjoint[1 - i] ? other : context.Conj(other)},
                   {{"equation", Attr::String(equation)}, {"operand", Attr::Int(i)}});
    SetProductGradient(context, i, is_adjoint[i] ? context.Conj(gradient) : gradient);
  }
  return OkStatus();
}

template <Batches kBatches>
OpBuilder MatMulOp(Registry& registry, std::string_view signature) {
  OpBuilder op = registry.Op(signature);
  // The grad_ attributes only choose a precision on some accelerators.
  op.Attrs(kBatches == Batches::kNone
               ? "transpose_a: bool = false; transpose_b: bool = false"
               : "adj_x: bool = false; adj_y: bool = false; grad_x: bool = false; "
                 "grad_y: bool = false")
      .Shape(MatMulShape<kBatches>)
      .Flops(MatMulFlops<kBatches>)
      .Hides(MatMulScratch<kBatches>)
      .template Kernel<MatMulKernel>(kBatches);
  return op;
}

}  // namespace

std::pair<bool, bool> TransposesOf(const Attrs& attrs, Batches batches) {
  if (batches == Batches::kNone) return {attrs.Bool("transpose_a"), attrs.Bool("transpose_b")};
  return {attrs.Bool("adj_x"), attrs.Bool("adj_y")};
}

StatusOr<Shape> MatMulProductShape(const MatrixStack& a, const MatrixStack& b, Batches batches) {
  const Shape& x = a.tensor.shape();
  const Shape& y = b.tensor.shape();
  THAW_RETURN_IF_ERROR(CheckMatrixRank(x, batches));
  THAW_RETURN_IF_ERROR(CheckMatrixRank(y, batches));
  THAW_REQUIRE(batches != Batches::kEqual || a.batch() == b.batch(), "the leading axes of ", x,
               " and ", y, " differ; only BatchMatMulV2 broadcasts them");
  return StackProductShape(a, b);
}

void RegisterMatMulOps(Registry& registry) {
  MatMulOp<Batches::kNone>(registry, "MatMul(a: T, b: T) -> (product: T)")
      .Attrs("T: numbers; grad_a: bool = false; grad_b: bool = false")
      .ComputeAs("T", WidenNarrow)
      .Gradient(MatMulGradient);
  MatMulOp<Batches::kNone>(registry, "SparseMatMul(a: Ta, b: Tb) -> (product: float)")
      .Attrs(
          "a_is_sparse: bool = false; b_is_sparse: bool = false; "
          "Ta: {float, bfloat16} = float; Tb: {float, bfloat16} = float")
      .Gradient(MatMulGradient);
  MatMulOp<Batches::kEqual>(registry, "BatchMatMul(x: T, y: T) -> (output: T)")
      .Attrs("T: numbers")
      .ComputeAs("T", WidenNarrow)
      .Gradient(BatchMatMulGradient);
  MatMulOp<Batches::kBroadcast>(registry, "BatchMatMulV2(x: T, y: T) -> (output: T)")
      .Attrs("T: numbers")
      .ComputeAs("T", WidenNarrow)
      .Gradient(BatchMatMulGradient);
  MatMulOp<Batches::kBroadcast>(registry, "BatchMatMulV3(x: Ta, y: Tb) -> (output: Tout)")
      .Attrs("Ta: numbers; Tb: numbers; Tout: numbers")
      .ComputeAs("Tout", WidenNarrow)
      .Gradient(BatchMatMulGradient);

  MatMulOp<Batches::kNone>(registry, "_FusedMatMul(a: T, b: T, args: num_args * T) -> (product: T)")
      .Attrs("T: {halves, float}")
      .Attrs(kFusedOpsAttrs)
      .ComputeAs("T", WidenHalves);
  MatMulOp<Batches::kNone>(registry, "_MatMulWithTail(a: T, b: T, addends: N * T) -> (output: T)")
      .Attrs(kTailAttrs);
  MatMulOp<Batches::kBroadcast>(registry,
                                "_BatchMatMulWithTail(x: T, y: T, addends: N * T) -> (output: T)")
      .Attrs(kTailAttrs);
}

}  // namespace thaw::impl
