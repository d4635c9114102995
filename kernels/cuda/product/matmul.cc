// MatMul, BatchMatMul, their fused forms, and Einsum.
#include "kernels/product/matmul.h"

#include <tuple>
#include <utility>

#include "kernels/cuda/elementwise/arithmetic.h"
#include "kernels/cuda/product/family.h"
#include "kernels/cuda/product/gemm.h"
#include "kernels/cuda/product/tail.h"
#include "kernels/product/einsum_kernel.h"

namespace thaw::impl::gpu {
namespace {

// One stride can step through a stack that has one matrix or all. Any other is repeated.
Tensor WithEvenBatches(Gpu& gpu, const MatrixStack& stack, Shape batch) {
  if (stack.batch().num_elements() == 1) return stack.tensor;
  batch.Append(stack.tensor.shape().Slice(stack.tensor.rank() - 2));
  return Repeated(gpu, stack.tensor, batch);
}

void MultiplyStacksOn(Gpu& gpu, const MatrixStack& a, const MatrixStack& b, bool conjugates,
                      Tensor& output) {
  if (output.size() == 0) return;
  const Shape batch = output.shape().Slice(0, output.rank() - 2);
  const Tensor x = WithEvenBatches(gpu, a, batch);
  const Tensor y = WithEvenBatches(gpu, b, batch);
  const auto operand = [&](const Tensor& tensor, const MatrixStack& stack) {
    const int64_t size = stack.rows() * stack.columns();
    return GemmOperand{gpu.In(tensor), tensor.shape().back(), stack.transpose,
                       tensor.size() == size ? 0 : size};
  };
  GemmArgs args = {.dtype = output.dtype(),
                   .m = a.rows(),
                   .n = b.columns(),
                   .k = b.rows(),
                   .a = operand(x, a),
                   .b = operand(y, b),
                   .c = gpu.Out(output),
                   .c_row_stride = b.columns(),
                   .batch = batch.num_elements(),
                   .c_batch_stride = a.rows() * b.columns(),
                   .conjugates = conjugates};
  // One B for all: a single, taller product.
  if (!a.transpose && args.b.batch_stride == 0) args.m *= std::exchange(args.batch, 1);
  Gemm(gpu, args);
}

void MultiplyForEinsum(Device& device, const MatrixStack& a, const MatrixStack& b, Tensor& output) {
  MultiplyStacksOn(static_cast<Gpu&>(device), a, b, false, output);
}

class GpuMatMul final : public Kernel {
 public:
  explicit GpuMatMul(Batches batches) : batches_(batches) {}

  Status Prepare(PrepareContext& context) override {
    std::tie(transpose_a_, transpose_b_) = TransposesOf(context.attrs(), batches_);
    THAW_ASSIGN_OR_RETURN(tail_, ProductTail::Parse(context.call()));
    const OpCall& call = context.call();
    dtype_ = call.output_types[0];
    if (call.input_types[0] != dtype_ || call.input_types[1] != dtype_)
      dtype_ = WidenNarrow(dtype_);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    Gpu& gpu = Gpu::Of(context);
    const Tensor x = Cast(gpu, context.input(0), dtype_);
    const Tensor y = Cast(gpu, context.input(1), dtype_);
    const MatrixStack a = {x, transpose_a_};
    const MatrixStack b = {y, transpose_b_};
    THAW_ASSIGN_OR_RETURN(const Shape shape, MatMulProductShape(a, b, batches_));
    THAW_RETURN_IF_ERROR(tail_.CheckArgs(context, shape));
    Tensor product = gpu.Allocate(dtype_, shape);
    MultiplyStacksOn(gpu, a, b, batches_ != Batches::kNone, product);
    return FinishProduct(context, tail_, Cast(gpu, product, context.output_type(0)),
                         shape.rank() - 1);
  }

 private:
  Batches batches_;
  bool transpose_a_ = false;
  bool transpose_b_ = false;
  DType dtype_ = DType::kInvalid;  // Of the product, before any cast of the result.
  ProductTail tail_;
};

}  // namespace

void RegisterProductKernels(Registry& registry) {
  for (const char* op : {"MatMul", "SparseMatMul", "_FusedMatMul", "_MatMulWithTail"}) {
    GpuOp(registry, op).Kernel<GpuMatMul>(Batches::kNone);
  }
  GpuOp(registry, "BatchMatMul").Kernel<GpuMatMul>(Batches::kEqual);
  for (const char* op : {"BatchMatMulV2", "BatchMatMulV3", "_BatchMatMulWithTail"}) {
    GpuOp(registry, op).Kernel<GpuMatMul>(Batches::kBroadcast);
  }
  GpuOp(registry, "Einsum").Kernel<EinsumKernel>(&MultiplyForEinsum);
  GpuOp(registry, "_EinsumBackprop")
      .OnHost("sizes")
      .Kernel<EinsumBackpropKernel>(&MultiplyForEinsum);
}

}  // namespace thaw::impl::gpu
