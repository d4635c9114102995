// SparseFillEmptyRows and its gradient.
#include <algorithm>
#include <utility>

#include "kernels/segment/fold_rows.h"
#include "kernels/segment/segments.h"
#include "kernels/sparse/elements.h"
#include "kernels/sparse/ops.h"
#include "kernels/sparse/sparse_tensor.h"

namespace thaw::impl {
namespace {

Status FillEmptyRowsShape(ShapeContext& context) {
  context.Set(0, {kUnknown, KnownSparseRank(context, 0, 2)});
  context.Set(1, {kUnknown});
  context.Set(2, {context.ShapeFromInput(2).dim(0)});
  context.Set(3, {context.input(0).dim(0)});
  return OkStatus();
}

// A stable counting sort by row, which leaves a place for one entry in each empty row.
Status FillEmptyRows(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::FromInputs(context));
  const Tensor& default_value = context.input(3);
  THAW_REQUIRE(default_value.rank() == 0, "default_value must be a scalar, but has shape ",
               default_value.shape());
  THAW_REQUIRE(sparse.rank() > 0, "dense_shape must not be empty");
  const int rank = sparse.rank();
  const int64_t rows = sparse.shape[0];
  const Indices row_of(sparse.Offsets({1}));
  THAW_RETURN_IF_ERROR(CheckRowIds(row_of, rows, "the row of indices"));

  bool* is_empty = context.Allocate(2, {rows}).data<bool>();
  Tensor lengths = SegmentLengths(row_of, rows);
  auto* next_place = lengths.data<int64_t>();
  int64_t total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    is_empty[row] = next_place[row] == 0;
    total += std::max<int64_t>(std::exchange(next_place[row], total), 1);
  }

  auto* indices = context.SetOutput(0, Tensor::Zeros(DType::kInt64, {total, rank})).data<int64_t>();
  Tensor& values = context.Allocate(1, {total});
  auto* places = context.Allocate(3, {sparse.size()}).data<int64_t>();
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
    places[entry] = next_place[row_of[entry]]++;
    std::copy_n(sparse.index(entry).data(), rank, indices + places[entry] * rank);
    CopyElements(sparse.values, entry, values, places[entry], 1);
  }
  for (int64_t row = 0; row < rows; ++row) {
    if (!is_empty[row]) continue;
    indices[next_place[row] * rank] = row;
    CopyElements(default_value, 0, values, next_place[row], 1);
  }
  return OkStatus();
}

Status FillEmptyRowsGradShape(ShapeContext& context) {
  context.Set(0, {context.input(0).dim(0)});
  context.Set(1, PartialShape::Scalar());
  return OkStatus();
}

Status FillEmptyRowsGrad(KernelContext& context) {
  const Tensor& grad = context.input(1);
  THAW_REQUIRE(context.input(0).rank() == 1 && grad.rank() == 1,
               "reverse_index_map and grad_values must be vectors, but have shapes ",
               context.input(0).shape(), " and ", grad.shape());
  const Indices places(context.input(0));
  THAW_RETURN_IF_ERROR(CheckRowIds(places, grad.size(), "reverse_index_map"));
  context.SetOutput(0, PickRows(grad, {places.begin(), places.end()}));

  // Every place that no entry took holds the default value.
  Tensor targets = Tensor::Zeros(DType::kInt64, grad.shape());
  for (int64_t place : places) targets.data<int64_t>()[place] = -1;
  return FoldRows({.targets = targets.values<int64_t>()}, grad,
                  context.SetOutput(1, Tensor::Zeros(grad.dtype(), {})), context.pool());
}

Status FillEmptyRowsGradient(GradientContext& context) {
  const std::vector<Term> gradients =
      context.Ops("SparseFillEmptyRowsGrad", {context.output(3), context.gradient(1)}, {});
  context.Set(1, gradients[0]);
  context.Set(3, gradients[1]);
  return OkStatus();
}

Status FillEmptyRowsGradGradient(GradientContext& context) {
  const Term defaults =
      context.Op("Fill", {context.ShapeOf(context.input(1)), context.gradient(1)});
  const Term places = context.Op("ExpandDims", {context.input(0), context.Int(1)});
  context.Set(1, context.Op("TensorScatterUpdate", {defaults, places, context.gradient(0)}));
  return OkStatus();
}

}  // namespace

void RegisterSparseFillEmptyRows(Registry& registry) {
  registry
      .Op("SparseFillEmptyRows(indices: int64, values: T, dense_shape: int64, default_value: T) -> "
          "(output_indices: int64, output_values: T, empty_row_indicator: bool, "
          "reverse_index_map: int64)")
      .Attrs("T: type")
      .Shape(FillEmptyRowsShape)
      .Gradient(FillEmptyRowsGradient)
      .Kernel(FillEmptyRows);
  registry
      .Op("SparseFillEmptyRowsGrad(reverse_index_map: int64, grad_values: T) -> "
          "(d_values: T, d_default_value: T)")
      .Attrs("T: numbers")
      .Shape(FillEmptyRowsGradShape)
      .Gradient(FillEmptyRowsGradGradient)
      .Kernel(FillEmptyRowsGrad)
      .ComputeAs("T", WidenNarrow);
}

}  // namespace thaw::impl
