// SegmentSum, UnsortedSegmentSum and their relatives.
#include <algorithm>
#include <limits>

#include "kernels/array/gradient_terms.h"
#include "kernels/segment/checks.h"
#include "kernels/segment/fold_rows.h"
#include "kernels/segment/ops.h"
#include "kernels/segment/segments.h"

namespace thaw::impl {
namespace {

// The largest finite value of a real dtype, or the lowest.
Tensor FiniteExtreme(DType dtype, bool largest) {
  Tensor extreme(dtype, {});
  Dispatch<kReals>(dtype, [&]<typename T>() {
    T& value = *extreme.data<T>();
    if constexpr (kHalves.contains(kDTypeOf<T>)) {
      value.bits = (std::is_same_v<T, Half> ? 0x7bff : 0x7f7f) | (largest ? 0 : 0x8000);
    } else {
      value = largest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
    }
  }).IgnoreError();
  return extreme;
}

// What an unsorted segment starts from, and keeps where it is empty.
Tensor UnsortedStart(RowFold fold, DType dtype) {
  if (fold == RowFold::kMin || fold == RowFold::kMax) {
    return FiniteExtreme(dtype, fold == RowFold::kMin);
  }
  return Convert(Tensor::Scalar<int32_t>(fold == RowFold::kProd ? 1 : 0), dtype);
}

// A sorted minimum or maximum starts from the segment's first row, and an empty one is zero.
void StartFromFirstRows(const Tensor& data, const Indices& ids, int64_t row_size, Tensor& output) {
  ZeroElements(output, 0, output.size());
  for (int64_t i = 0; i < ids.size(); ++i) {
    if (i > 0 && ids[i] == ids[i - 1]) continue;
    CopyElements(data, i * row_size, output, ids[i] * row_size, row_size);
  }
}

Status SortedSegmentShape(ShapeContext& context) {
  context.Set(0, WithPartialRowCount(context.input(0), KnownSegmentCount(context, 1)));
  return OkStatus();
}

class SortedSegmentKernel final : public Kernel {
 public:
  SortedSegmentKernel(RowFold fold, SegmentScale scale) : fold_(fold), scale_(scale) {}

  Status Run(KernelContext& context) const override {
    const Tensor& data = context.input(0);
    THAW_RETURN_IF_ERROR(CheckSortedSegmentShapes(data.shape(), context.input(1).shape()));
    const Indices ids(context.input(1));
    THAW_ASSIGN_OR_RETURN(const int64_t segments, CountSortedSegments(ids));
    Tensor& output = context.Allocate(0, WithRowCount(data.shape(), segments));
    RowFolding folding{.fold = fold_,
                       .row_size = data.shape().Product(1, data.rank()),
                       .targets = {ids.begin(), ids.end()}};
    if (fold_ == RowFold::kMin || fold_ == RowFold::kMax) {
      StartFromFirstRows(data, ids, folding.row_size, output);
    } else {
      folding.initial = UnsortedStart(fold_, data.dtype());
    }
    THAW_RETURN_IF_ERROR(FoldRows(folding, data, output, context.pool()));
    return ScaleSegments(scale_, ids, output);
  }

 private:
  RowFold fold_;
  SegmentScale scale_;
};

Status UnsortedSegmentShape(ShapeContext& context) {
  context.Set(
      0, WithPartialRowCount(context.input(0), context.SizeFromInput(2), context.input(1).rank()));
  return OkStatus();
}

// Widens its own data, as an empty minimum or maximum depends on the narrow dtype.
class UnsortedSegmentKernel final : public Kernel {
 public:
  explicit UnsortedSegmentKernel(RowFold fold) : fold_(fold) {}

  Status Prepare(PrepareContext& context) override {
    const DType dtype = context.attrs().Type("T");
    initial_ = Convert(UnsortedStart(fold_, dtype), WidenNarrow(dtype));
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor data = Convert(context.input(0), initial_.dtype());
    const int id_axes = context.input(1).rank();
    THAW_ASSIGN_OR_RETURN(const int64_t segments, CheckUnsortedSegmentShapes(context));
    const Indices ids(context.input(1));
    THAW_RETURN_IF_ERROR(CheckIdsAreBelow(ids, segments));
    Tensor output(data.dtype(), WithRowCount(data.shape(), segments, id_axes));
    THAW_RETURN_IF_ERROR(FoldRows({.fold = fold_,
                                   .row_size = data.shape().Product(id_axes, data.rank()),
                                   .targets = {ids.begin(), ids.end()},
                                   .initial = initial_},
                                  data, output, context.pool()));
    context.SetOutput(0, Convert(output, context.output_type(0)));
    return OkStatus();
  }

 private:
  RowFold fold_;
  Tensor initial_;
};

// Gives each id the row of its segment, or zeros where it is negative.
Status SpreadSegments(KernelContext& context) {
  const Tensor& segments = context.input(0);
  THAW_ASSIGN_OR_RETURN(Shape shape, SpreadShape(segments.shape(), context.input(1).shape()));
  const Indices ids(context.input(1));
  THAW_RETURN_IF_ERROR(CheckIdsAreBelow(ids, segments.dim(0)));
  Tensor& rows = context.Allocate(0, std::move(shape));
  const int64_t width = segments.shape().Product(1, segments.rank());
  context.pool().ParallelFor(ids.size(), 10 + width / 4.0, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (ids[i] < 0) {
        ZeroElements(rows, i * width, width);
      } else {
        CopyElements(segments, ids[i] * width, rows, i * width, width);
      }
    }
  });
  return OkStatus();
}

Status SpreadSegmentsShape(ShapeContext& context) {
  if (context.input(0).rank() < 1) return OkStatus();
  context.Set(0, ConcatShapes(context.input(1), context.input(0).dims().Slice(1)));
  return OkStatus();
}

Status SpreadSegmentsGradient(GradientContext& context) {
  const Term segments = AxisSizeOf(context.input(0), 0);
  context.Set(0,
              context.Op("UnsortedSegmentSum", {context.gradient(), context.input(1), segments}));
  return OkStatus();
}

Term SpreadToData(GradientContext& context, Term segments) {
  return context.Op("_SpreadSegments", {segments, context.input(1)});
}

// For each element of `values`, which is shaped like the data, the Sum or Prod of its segment.
Term OverOwnSegment(GradientContext& context, std::string_view fold, Term values) {
  const Term ids = context.input(1);
  return SpreadToData(
      context, context.num_inputs() == 2
                   ? context.Op(Cat("Segment", fold), {values, ids})
                   : context.Op(Cat("UnsortedSegment", fold), {values, ids, context.input(2)}));
}

Status SegmentSumGradient(GradientContext& context) {
  context.Set(0, SpreadToData(context, context.gradient()));
  return OkStatus();
}

Status SegmentMeanGradient(GradientContext& context) {
  const Term spread = SpreadToData(context, context.gradient());
  const Term ones = context.Op("Fill", {context.ShapeOf(spread), context.Int(1)});
  context.Set(0, spread / context.Cast(OverOwnSegment(context, "Sum", ones), spread.dtype()));
  return OkStatus();
}

// Ties share the gradient.
Status SegmentExtremeGradient(GradientContext& context) {
  const Term data = context.input(0);
  const Term is_extreme = context.Op("Equal", {data, SpreadToData(context, context.output())});
  const Term ties = OverOwnSegment(context, "Sum", context.Cast(is_extreme, data.dtype()));
  const Term share = context.Op("DivNoNan", {SpreadToData(context, context.gradient()), ties});
  context.Set(0, context.Op("SelectV2", {is_extreme, share, context.Number(0, data.dtype())}));
  return OkStatus();
}

// The product of the other elements, found with no division by zero.
Status SegmentProdGradient(GradientContext& context) {
  const Term data = context.input(0);
  const Term zero = context.Number(0, data.dtype());
  const Term is_zero = context.Op("Equal", {data, zero});
  const Term own_zeros = context.Cast(is_zero, DType::kInt32);
  const Term others_have_zero =
      context.Op("Greater", {OverOwnSegment(context, "Sum", own_zeros), own_zeros});
  const Term nonzero = context.Op("SelectV2", {is_zero, context.Number(1, data.dtype()), data});
  const Term others = context.Op(
      "SelectV2", {others_have_zero, zero, OverOwnSegment(context, "Prod", nonzero) / nonzero});
  context.Set(0, SpreadToData(context, context.gradient()) * context.Conj(others));
  return OkStatus();
}

}  // namespace

void RegisterSegmentReductions(Registry& registry) {
  constexpr std::string_view kNumberTypes = "T: {numbers, quantized}";
  const auto sorted = [&](std::string_view name, std::string_view types, RowFold fold,
                          SegmentScale scale, GradientFunction gradient) {
    registry.Op(Cat("Segment", name, "(data: T, segment_ids: Tindices) -> (output: T)"))
        .Attrs(Cat(types, "; Tindices: indices"))
        .Shape(SortedSegmentShape)
        .Gradient(gradient)
        .Kernel<SortedSegmentKernel>(fold, scale)
        .ComputeAs("T", WidenNarrow);
  };
  const auto both = [&](std::string_view name, std::string_view types, RowFold fold,
                        GradientFunction gradient) {
    sorted(name, types, fold, SegmentScale::kNone, gradient);
    // The second version of a sorted op only promises that its ids are in order.
    for (const std::string& op : {Cat("UnsortedSegment", name), Cat("Segment", name, "V2")}) {
      registry
          .Op(Cat(op,
                  "(data: T, segment_ids: Tindices, num_segments: Tnumsegments) -> (output: T)"))
          .Attrs(Cat(types, "; Tindices: {int16, indices}; Tnumsegments: indices = int32"))
          .Shape(UnsortedSegmentShape)
          .Gradient(gradient)
          .Kernel<UnsortedSegmentKernel>(fold);
    }
  };
  both("Sum", kNumberTypes, RowFold::kSum, SegmentSumGradient);
  both("Prod", kNumberTypes, RowFold::kProd, SegmentProdGradient);
  both("Min", "T: reals", RowFold::kMin, SegmentExtremeGradient);
  both("Max", "T: reals", RowFold::kMax, SegmentExtremeGradient);
  sorted("Mean", kNumberTypes, RowFold::kSum, SegmentScale::kByLength, SegmentMeanGradient);
  registry.Op("_SpreadSegments(segments: T, segment_ids: Tindices) -> (rows: T)")
      .Attrs("T: numbers; Tindices: {int16, indices}")
      .Shape(SpreadSegmentsShape)
      .Gradient(SpreadSegmentsGradient)
      .Kernel(SpreadSegments);
}

}  // namespace thaw::impl
