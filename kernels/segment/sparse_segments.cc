// SparseSegmentSum, Mean and SqrtN, which gather rows and reduce them, and their gradients.
#include "kernels/array/gradient_terms.h"
#include "kernels/segment/checks.h"
#include "kernels/segment/fold_rows.h"
#include "kernels/segment/ops.h"
#include "kernels/segment/segments.h"

namespace thaw::impl {
namespace {

// Row `targets[i]` of `output` gains row `sources[i]` of `data`.
Status SumGatheredRows(const Tensor& data, const Indices& sources, const Indices& targets,
                       Tensor& output, ThreadPool& pool) {
  return FoldRows({.row_size = data.shape().Product(1, data.rank()),
                   .targets = {targets.begin(), targets.end()},
                   .sources = sources.begin(),
                   .initial = Tensor::Zeros(data.dtype(), {})},
                  data, output, pool);
}

Status SparseSegmentShape(ShapeContext& context) {
  const int64_t rows = context.num_inputs() > kOutputRows ? context.SizeFromInput(kOutputRows)
                                                          : KnownSegmentCount(context, kSegmentIds);
  context.Set(0, WithPartialRowCount(context.input(kSegmentData), rows));
  return OkStatus();
}

template <SegmentScale kScale>
Status SparseSegment(KernelContext& context) {
  THAW_RETURN_IF_ERROR(CheckSparseSegmentShapes(context));
  const Tensor& data = context.input(kSegmentData);
  const Indices indices(context.input(kRowIndices));
  const Indices ids(context.input(kSegmentIds));
  const Tensor* given = context.num_inputs() > kOutputRows ? &context.input(kOutputRows) : nullptr;
  THAW_ASSIGN_OR_RETURN(const int64_t segments,
                        CheckSparseSegmentIds(indices, data.dim(0), ids, given));
  Tensor& output = context.Allocate(0, WithRowCount(data.shape(), segments));
  THAW_RETURN_IF_ERROR(SumGatheredRows(data, indices, ids, output, context.pool()));
  return ScaleSegments(kScale, ids, output);
}

template <SegmentScale kScale>
Status SparseSegmentGrad(KernelContext& context) {
  THAW_RETURN_IF_ERROR(CheckSparseSegmentShapes(context));
  Tensor grad = context.input(kSegmentData);
  const Indices indices(context.input(kRowIndices));
  const Indices ids(context.input(kSegmentIds));
  THAW_ASSIGN_OR_RETURN(const int64_t rows,
                        ReadRowCount(context.input(kOutputRows), "output_dim0"));
  Tensor& output = context.Allocate(0, WithRowCount(grad.shape(), rows));
  if (rows == 0) return OkStatus();
  THAW_RETURN_IF_ERROR(CheckSparseSegmentGradIds(indices, rows, ids, grad.dim(0)));
  if (kScale != SegmentScale::kNone) grad = grad.Clone();
  THAW_RETURN_IF_ERROR(ScaleSegments(kScale, ids, grad));
  return SumGatheredRows(grad, ids, indices, output, context.pool());
}

// A row for each index, so that the gradient of an embedding table stays sparse.
template <SegmentScale kScale>
Status SparseSegmentGradient(GradientContext& context) {
  const Term indices = context.input(kRowIndices);
  const Term count = context.Op("Size", {indices});
  const Term each = CountUpTo(count);
  context.SetRows(kSegmentData, indices,
                  context.Op(SparseSegmentName(kScale, "Grad"),
                             {context.gradient(), each, context.input(kSegmentIds), count}));
  return OkStatus();
}

template <SegmentScale kScale>
Status SparseSegmentGradGradient(GradientContext& context) {
  const Term segments = AxisSizeOf(context.input(kSegmentData), 0);
  context.Set(kSegmentData, context.Op(SparseSegmentName(kScale, "WithNumSegments"),
                                       {context.gradient(), context.input(kRowIndices),
                                        context.input(kSegmentIds), segments}));
  return OkStatus();
}

template <SegmentScale kScale>
void RegisterSparseSegment(Registry& registry, std::string_view types) {
  const auto declare = [&](std::string_view suffix, std::string_view inputs) {
    OpBuilder op =
        registry.Op(Cat(SparseSegmentName(kScale, suffix), "(", inputs, ") -> (output: T)"));
    op.Attrs("Tidx: indices = int32; Tsegmentids: indices = int32")
        .Shape(SparseSegmentShape)
        .ComputeAs("T", WidenNarrow);
    return op;
  };
  const std::string forward_attrs = Cat("T: ", types, "; sparse_gradient: bool = false");
  declare("", "data: T, indices: Tidx, segment_ids: Tsegmentids")
      .Attrs(forward_attrs)
      .Gradient(SparseSegmentGradient<kScale>)
      .Kernel(SparseSegment<kScale>);
  declare("WithNumSegments",
          "data: T, indices: Tidx, segment_ids: Tsegmentids, num_segments: Tnumsegments")
      .Attrs(forward_attrs)
      .Attrs("Tnumsegments: indices = int32")
      .Gradient(SparseSegmentGradient<kScale>)
      .Kernel(SparseSegment<kScale>);
  declare("Grad", "grad: T, indices: Tidx, segment_ids: Tsegmentids, output_dim0: int32")
      .Attrs("T: floats")
      .Gradient(SparseSegmentGradGradient<kScale>)
      .Kernel(SparseSegmentGrad<kScale>);
}

}  // namespace

void RegisterSparseSegments(Registry& registry) {
  RegisterSparseSegment<SegmentScale::kNone>(registry, "reals");
  RegisterSparseSegment<SegmentScale::kByLength>(registry, "floats");
  RegisterSparseSegment<SegmentScale::kBySqrtLength>(registry, "floats");
}

}  // namespace thaw::impl
