// Gradients that are zero but for some rows, such as an embedding table's.
#include "kernels/autodiff/rows.h"

#include <unordered_map>

#include "core/op.h"
#include "kernels/array/gather.h"
#include "kernels/array/index_check.h"
#include "kernels/autodiff/ops.h"
#include "kernels/autodiff/sparse_gradient.h"
#include "kernels/containers/item_gradients.h"
#include "kernels/segment/fold_rows.h"

namespace thaw::impl {
namespace {

Status MakeRows(KernelContext& context) {
  const Tensor& indices = context.input(0);
  const Tensor& values = context.input(1);
  THAW_REQUIRE(
      values.rank() >= indices.rank() && values.shape().Slice(0, indices.rank()) == indices.shape(),
      "the shape of values, ", values.shape(), ", must start with that of indices, ",
      indices.shape());
  Shape shape = values.shape().Slice(indices.rank());
  shape.Insert(0, indices.size());
  NewSparseGradient(context.SetOutput(0, {}))
      .rows.push_back({indices.Retained().Reshaped({indices.size()}),
                       values.Retained().Reshaped(std::move(shape))});
  return OkStatus();
}

StatusOr<Indices> CheckedIndices(const SparseGradient::Chunk& chunk, int64_t limit) {
  Indices indices(chunk.indices.OnHost());
  THAW_RETURN_IF_ERROR(CheckIndexRange(indices, limit, "indices", chunk.indices.shape()));
  return indices;
}

Status AddRowsAt(const Tensor& values, std::span<const int64_t> targets, Tensor& result,
                 ThreadPool& pool) {
  return FoldRows({.row_size = result.shape().Product(1, result.rank()), .targets = targets},
                  Convert(values.OnHost(), result.dtype()), result, pool);
}

Status DenseRows(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const GradientRows rows, InputRows(context, context.output_type(0)));
  Tensor& dense = context.Allocate(0, rows.shape);
  ZeroElements(dense, 0, dense.size());
  for (const SparseGradient::Chunk& chunk : rows.chunks) {
    THAW_ASSIGN_OR_RETURN(const Indices indices, CheckedIndices(chunk, rows.shape[0]));
    THAW_RETURN_IF_ERROR(
        AddRowsAt(chunk.values, {indices.begin(), indices.end()}, dense, context.pool()));
  }
  return OkStatus();
}

Status UniqueRows(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(GradientRows rows, InputRows(context, context.output_type(1)));
  THAW_RETURN_IF_ERROR(CheckHasRows(rows));
  THAW_ASSIGN_OR_RETURN(DistinctRows distinct, FindDistinctRows(rows.chunks, rows.shape[0]));
  rows.shape[0] = context.SetOutput(0, std::move(distinct.indices)).size();
  Tensor& sums = context.Allocate(1, rows.shape);
  ZeroElements(sums, 0, sums.size());
  std::span<const int64_t> rest = distinct.places;
  for (const auto& [indices, values] : rows.chunks) {
    THAW_RETURN_IF_ERROR(AddRowsAt(values, rest.first(indices.size()), sums, context.pool()));
    rest = rest.subspan(indices.size());
  }
  return OkStatus();
}

Status UniqueRowsShapes(ShapeContext& context) {
  context.Set(0, {kUnknown});
  const PartialShape shape = context.ShapeFromInput(1);
  if (shape.rank() >= 1) context.Set(1, ConcatShapes({kUnknown}, shape.dims().Slice(1)));
  return OkStatus();
}

// The gradient of rows is that of the dense tensor that they stand for, held as item 0.
Status DenseRowsGradient(GradientContext& context) {
  context.Set(0, GradientOfItems(Cut::kWhole, context.Int(0), context.gradient()));
  return OkStatus();
}

Status RowsGradient(GradientContext& context) {
  const Term values = context.input(1);
  context.Set(
      1, context.Op("_RowsGrad", {context.gradient(), context.input(0), context.ShapeOf(values)},
                    {{"T", Attr::Of(values.dtype())}}));
  return OkStatus();
}

Status RowsGrad(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SparseGradient* gradient, SparseGradientOf(context.input(0)));
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(2), "shape"));
  const DType dtype = context.output_type(0);
  const auto dense = gradient->items.find(0);
  if (dense == gradient->items.end()) {
    context.SetOutput(0, Tensor::Zeros(dtype, shape, context.device().allocator()));
    return OkStatus();
  }
  THAW_ASSIGN_OR_RETURN(Tensor rows, GatherAlongAxis(dense->second.On(context.device().memory()),
                                                     context.input(1), 0, 0, context.pool()));
  THAW_REQUIRE(rows.dtype() == dtype && rows.shape() == shape, "the rows are ", rows, ", not ",
               dtype, shape);
  context.SetOutput(0, std::move(rows));
  return OkStatus();
}

}  // namespace

StatusOr<GradientRows> InputRows(KernelContext& context, DType dtype) {
  THAW_ASSIGN_OR_RETURN(const SparseGradient* gradient, SparseGradientOf(context.input(0)));
  THAW_REQUIRE(gradient->items.empty(), "expected rows, but got ", gradient->Describe());
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeFromTensor(context.input(1), "shape"));
  for (const auto& [indices, values] : gradient->rows) {
    THAW_REQUIRE(WidenHalves(values.dtype()) == dtype && shape.rank() >= 1 &&
                     values.shape().Slice(1) == shape.Slice(1),
                 values, " are not rows of ", dtype, shape);
  }
  return GradientRows{gradient->rows, std::move(shape)};
}

Status CheckHasRows(const GradientRows& rows) {
  THAW_REQUIRE(rows.shape.rank() >= 1, "a scalar has no rows");
  return OkStatus();
}

StatusOr<DistinctRows> FindDistinctRows(std::span<const SparseGradient::Chunk> chunks,
                                        int64_t limit) {
  std::vector<int64_t> places;
  for (const SparseGradient::Chunk& chunk : chunks) {
    THAW_ASSIGN_OR_RETURN(const Indices indices, CheckedIndices(chunk, limit));
    places.insert(places.end(), indices.begin(), indices.end());
  }
  std::unordered_map<int64_t, int64_t> seen(places.size());
  for (int64_t& place : places) place = seen.try_emplace(place, seen.size()).first->second;
  Tensor indices(DType::kInt64, {std::ssize(seen)});
  for (const auto& [index, place] : seen) indices.data<int64_t>()[place] = index;
  return DistinctRows{std::move(indices), std::move(places)};
}

void RegisterRowGradients(Registry& registry) {
  registry.Op("_Rows(indices: Tindices, values: T) -> (rows: variant)")
      .Attrs("T: {floats, complexes}; Tindices: integers")
      .Shape(ScalarShapes)
      .Gradient(RowsGradient)
      .Kernel(MakeRows);
  registry.Op("_RowsGrad(items: variant, indices: Tindices, shape: int32) -> (values: T)")
      .Attrs("T: {floats, complexes}; Tindices: integers")
      .Shape(ShapeSpelledByInput<2>)
      .Kernel(RowsGrad);
  registry.Op("_DenseRows(rows: variant, shape: int32) -> (dense: T)")
      .Attrs("T: {floats, complexes}")
      .Shape(ShapeSpelledByInput<1>)
      .Gradient(DenseRowsGradient)
      .Kernel(DenseRows)
      .ComputeAs("T", WidenHalves);
  registry.Op("_UniqueRows(rows: variant, shape: int32) -> (indices: int64, values: T)")
      .Attrs("T: {floats, complexes}")
      .Shape(UniqueRowsShapes)
      .Kernel(UniqueRows)
      .ComputeAs("T", WidenHalves);
}

}  // namespace thaw::impl
