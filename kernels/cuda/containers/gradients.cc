// The ops that thaw's own gradients are made of; see kernels/autodiff.
#include "kernels/array/scatter.h"
#include "kernels/autodiff/rows.h"
#include "kernels/autodiff/sums.h"
#include "kernels/containers/items.h"
#include "kernels/cuda/containers/family.h"
#include "kernels/cuda/containers/item_op.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/elementwise/arithmetic.h"
#include "kernels/cuda/reduce/reduce.h"

namespace thaw::impl::gpu {
namespace {

// A loop leaves a chunk for each iteration. As one, they need only one sort.
SparseGradient::Chunk JoinedChunks(Gpu& gpu, const GradientRows& rows, DType dtype) {
  std::vector<Tensor> indices;
  std::vector<Tensor> values;
  Shape shape = rows.shape;
  shape[0] = 0;
  for (const SparseGradient::Chunk& chunk : rows.chunks) {
    indices.push_back(Cast(gpu, chunk.indices.On(&gpu), DType::kInt64));
    values.push_back(Cast(gpu, chunk.values.On(&gpu), dtype));
    shape[0] += chunk.indices.size();
  }
  if (rows.chunks.size() == 1) return {indices[0], values[0]};
  SparseGradient::Chunk all{gpu.Allocate(DType::kInt64, {shape[0]}), gpu.Allocate(dtype, shape)};
  JoinItems(indices, all.indices);
  JoinItems(values, all.values);
  return all;
}

// Sets that output to zeros of `shape`, with the rows of `chunk` added.
Status OutputSums(KernelContext& context, int index, const Shape& shape,
                  const SparseGradient::Chunk& chunk) {
  Gpu& gpu = Gpu::Of(context);
  Tensor sums = gpu.Zeros(chunk.values.dtype(), shape);
  THAW_RETURN_IF_ERROR(ScatterRows(sums, chunk.indices, chunk.values, ScatterMode::kAdd));
  context.SetOutput(index, Cast(gpu, sums, context.output_type(index)));
  return OkStatus();
}

Status DenseRowsOnGpu(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const DType wide = WidenHalves(context.output_type(0));
  THAW_ASSIGN_OR_RETURN(const GradientRows rows, InputRows(context, wide));
  if (!rows.chunks.empty())
    return OutputSums(context, 0, rows.shape, JoinedChunks(gpu, rows, wide));
  context.SetOutput(0, gpu.Zeros(context.output_type(0), rows.shape));
  return OkStatus();
}

// The shapes of the outputs depend on the indices, so the host has to wait for them in any case.
Status UniqueRowsOnGpu(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const DType wide = WidenHalves(context.output_type(1));
  THAW_ASSIGN_OR_RETURN(GradientRows rows, InputRows(context, wide));
  THAW_RETURN_IF_ERROR(CheckHasRows(rows));
  SparseGradient::Chunk all = JoinedChunks(gpu, rows, wide);
  THAW_ASSIGN_OR_RETURN(DistinctRows distinct, FindDistinctRows({&all, 1}, rows.shape[0]));
  all.indices = Tensor::Vector(distinct.places).On(&gpu);
  rows.shape[0] = distinct.indices.size();
  context.SetOutput(0, std::move(distinct.indices));
  return OutputSums(context, 1, rows.shape, all);
}

Status SumToOnGpu(KernelContext& context) {
  const Tensor& gradient = context.input(0);
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeFromTensor(context.input(1), "shape"));
  THAW_ASSIGN_OR_RETURN(const Shape reduced, BroadcastAxes(shape, gradient.shape()));
  if (shape == gradient.shape()) {
    context.SetOutput(0, context.TakeInput(0));
  } else {
    context.SetOutput(
        0, Reduce(Gpu::Of(context), Reduction::kSum, gradient, reduced, std::move(shape)));
  }
  return OkStatus();
}

}  // namespace

void RegisterGradientKernels(Registry& registry) {
  ShareItemKernels(registry, {"_Tape", "_Push", "_Pop"});
  ShareItemKernels(registry,
                   {"_NoGradient", "_SumHeld", "_Accumulator", "_Accumulate", "_Accumulated"});
  ShareItemKernels(registry, {"_Item", "_Items", "_Pieces", "_TakeItem", "_TakeItems",
                              "_TakePieces", "_DropItems", "_TruncateItems", "_Rows", "_RowsGrad"});
  GpuOp(registry, "_DenseRows").OnHost("shape").Kernel(DenseRowsOnGpu);
  GpuOp(registry, "_UniqueRows").OnHost("shape").Kernel(UniqueRowsOnGpu);
  GpuOp(registry, "_SumTo").OnHost("shape").Kernel(SumToOnGpu);
}

}  // namespace thaw::impl::gpu
