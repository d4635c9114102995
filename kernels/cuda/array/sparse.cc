// Ops with a sparse operand and a dense result.
#include "kernels/cuda/array/copy.h"
#include "kernels/cuda/array/family.h"
#include "kernels/cuda/array/row_list.h"
#include "kernels/cuda/device/op.h"
#include "kernels/sparse/operands.h"

namespace thaw::impl::gpu {
namespace {

Fault DeferEntryCheck(Gpu& gpu, const SparseTensor& sparse, bool needs_order) {
  return gpu.DeferCheck(
      {sparse.indices}, [shape = sparse.shape, needs_order](std::span<const Tensor> evidence) {
        const SparseTensor on_host = SparseTensor{evidence[0], {}, shape}.Widened();
        THAW_RETURN_IF_ERROR(on_host.CheckBounds());
        return needs_order ? CheckStrictOrder(on_host) : OkStatus();
      });
}

RowList ElementsOf(Gpu& gpu, const SparseTensor& sparse, bool needs_order) {
  return FlattenVectors(gpu, sparse.indices, sparse.size(), sparse.shape, sparse.shape.Strides(),
                        sparse.shape.num_elements(), DeferEntryCheck(gpu, sparse, needs_order));
}

Status SparseToDense(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const SparseTensor sparse, ReadEntriesToDensify(context));
  Tensor& dense = context.Allocate(0, sparse.shape);
  Fill(gpu, dense, context.input(3));
  const bool needs_order = context.attrs().Bool("validate_indices");
  RowList list = ElementsOf(gpu, sparse, needs_order);
  if (needs_order) {
    gpu.Launch(CheckIntegersArgs{gpu.In(list.rows), DType::kInt64, list.rows.size(),
                                 CheckIntegersArgs::Rule::kAscending, list.fault});
  } else {
    list.Sort(gpu);
  }
  UpdateRows(gpu, dense, list, sparse.values, ScatterMode::kUpdate);
  return OkStatus();
}

Status SparseTensorDenseAdd(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const SparseTensor a, ReadSparseAddend(context));
  Tensor& sum = context.SetOutput(0, context.input(3).Clone());
  RowList list = ElementsOf(gpu, a, /*needs_order=*/false);
  list.Sort(gpu);
  UpdateRows(gpu, sum, list, a.values, ScatterMode::kAdd);
  return OkStatus();
}

Status SparseTensorDenseMatMul(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const SparseTensor a, ReadSparseFactor(context));
  Tensor b = context.input(3);
  if (context.attrs().Bool("adjoint_b")) b = Transposed(gpu, b, {1, 0});
  const int row_axis = context.attrs().Bool("adjoint_a") ? 1 : 0;
  Tensor& product = context.Allocate(0, {a.shape[row_axis], b.dim(1)});
  const Fault fault = DeferEntryCheck(gpu, a, /*needs_order=*/false);
  const auto coordinates = [&](int axis) {
    return FlattenVectors(gpu, a.indices, a.size(), a.shape, {1 - axis, axis}, a.shape[axis],
                          fault);
  };
  const RowList columns = coordinates(1 - row_axis);
  RowList rows = coordinates(row_axis);
  rows.Sort(gpu);
  gpu.Launch(SumWeightedRowsArgs{rows.AsSorted(gpu), gpu.In<int64_t>(columns.rows),
                                 gpu.In(a.values), gpu.In(b), gpu.Out(product), b.dtype(),
                                 product.size(), Divisor(b.dim(1))});
  return OkStatus();
}

}  // namespace

void RegisterSparseArrayKernels(Registry& registry) {
  GpuOp(registry, "SparseToDense").OnHost("output_shape").Kernel(SparseToDense);
  GpuOp(registry, "SparseTensorDenseAdd").OnHost("a_shape").Kernel(SparseTensorDenseAdd);
  GpuOp(registry, "SparseTensorDenseMatMul")
      .Only("T", kReals)
      .OnHost("a_shape")
      .Kernel(SparseTensorDenseMatMul);
}

}  // namespace thaw::impl::gpu
