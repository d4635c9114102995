// SegmentSum, UnsortedSegmentSum, SparseSegmentSum and their relatives.
#include "kernels/segment/segments.h"

#include <optional>
#include <utility>

#include "kernels/cuda/array/units.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/reduce/reduce.h"
#include "kernels/cuda/segment/family.h"
#include "kernels/cuda/segment/fold_segments.h"
#include "kernels/segment/checks.h"

namespace thaw::impl::gpu {
namespace {

using Divide = FoldSegmentsArgs::Divide;
using StepOrder = ListStepsArgs::Order;

constexpr Divide DivideFor(SegmentScale scale) {
  if (scale == SegmentScale::kNone) return Divide::kNot;
  return scale == SegmentScale::kByLength ? Divide::kByCount : Divide::kBySqrtCount;
}

// One more than the last of sorted `ids`, for which it waits. An id that leaves gaps may be a bad
// one, so then the caller must check them all before it allocates that many rows.
std::optional<int64_t> PlausibleSegmentCount(const Tensor& ids) {
  if (ids.size() == 0) return 0;
  const int64_t last = DownloadInt(ids, ids.size() - 1);
  if (last < 0 || last >= ids.size()) return std::nullopt;
  return last + 1;
}

Fault DeferIdsAreBelow(Gpu& gpu, const Tensor& ids, int64_t segments) {
  return gpu.DeferCheck(
      {ids}, [=](auto copies) { return CheckIdsAreBelow(Indices(copies[0]), segments); });
}

class SortedSegments final : public Kernel {
 public:
  SortedSegments(Fold fold, Divide divide) : how_{.fold = fold, .divide = divide} {}

  Status Run(KernelContext& context) const override {
    Gpu& gpu = Gpu::Of(context);
    const Tensor& data = context.input(0);
    const Tensor& ids = context.input(1);
    THAW_RETURN_IF_ERROR(CheckSortedSegmentShapes(data.shape(), ids.shape()));
    std::optional<int64_t> segments = PlausibleSegmentCount(ids);
    if (!segments) {
      THAW_ASSIGN_OR_RETURN(segments, CountSortedSegments(Indices(ids.OnHost())));
    }
    const Fault fault = gpu.DeferCheck(
        {ids}, [](auto copies) { return CountSortedSegments(Indices(copies[0])).status(); });
    const SortedPairs steps = ListSortedSteps(
        gpu, {ids.size(), StepOrder::kSorted, ListOfIds(gpu, ids, *segments), {}, fault});
    FoldSegments(gpu, how_, data, steps, *segments,
                 context.Allocate(0, WithRowCount(data.shape(), *segments)));
    return OkStatus();
  }

 private:
  FoldSegmentsArgs how_;
};

class UnsortedSegments final : public Kernel {
 public:
  explicit UnsortedSegments(Fold fold) : how_{.fold = fold, .starts_finite = true} {}

  Status Run(KernelContext& context) const override {
    Gpu& gpu = Gpu::Of(context);
    const Tensor& data = context.input(0);
    const Tensor& ids = context.input(1);
    THAW_ASSIGN_OR_RETURN(const int64_t segments, CheckUnsortedSegmentShapes(context));
    const SortedPairs steps = ListSortedSteps(gpu, {.count = ids.size(),
                                                    .order = StepOrder::kAnySkippingNegative,
                                                    .targets = ListOfIds(gpu, ids, segments),
                                                    .fault = DeferIdsAreBelow(gpu, ids, segments)});
    FoldSegments(gpu, how_, data, steps, segments,
                 context.Allocate(0, WithRowCount(data.shape(), segments, ids.rank())));
    return OkStatus();
  }

 private:
  FoldSegmentsArgs how_;
};

Status SpreadSegments(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& segments = context.input(0);
  const Tensor& ids = context.input(1);
  THAW_ASSIGN_OR_RETURN(Shape shape, SpreadShape(segments.shape(), ids.shape()));
  void* rows = gpu.Out(context.Allocate(0, std::move(shape)));
  const int64_t bytes = segments.shape().Product(1, segments.rank()) * SizeOf(segments.dtype());
  const int unit = UnitFinder().Fit(bytes).FitAddress(gpu.In(segments)).FitAddress(rows).bytes();
  gpu.Launch(SpreadSegmentsArgs{ListOfIds(gpu, ids, segments.dim(0)),
                                DeferIdsAreBelow(gpu, ids, segments.dim(0)), gpu.In(segments), rows,
                                ids.size(), bytes / unit, unit});
  return OkStatus();
}

template <SegmentScale kScale>
Status SparseSegments(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_RETURN_IF_ERROR(CheckSparseSegmentShapes(context));
  const Tensor& data = context.input(kSegmentData);
  const Tensor& indices = context.input(kRowIndices);
  const Tensor& ids = context.input(kSegmentIds);
  const Tensor given = context.num_inputs() > kOutputRows ? context.input(kOutputRows) : Tensor();
  const auto check = [rows = data.dim(0), count = given.has_value() ? given.Clone() : given](
                         std::span<const Tensor> copies) {
    return CheckSparseSegmentIds(Indices(copies[0]), rows, Indices(copies[1]),
                                 count.has_value() ? &count : nullptr);
  };
  std::optional<int64_t> segments;
  if (!given.has_value()) {
    segments = PlausibleSegmentCount(ids);
  } else if (const auto count = ReadRowCount(given, "num_segments"); count.ok()) {
    segments = *count;
  }
  if (!segments) {
    THAW_ASSIGN_OR_RETURN(segments, check(std::vector{indices.OnHost(), ids.OnHost()}));
  }
  const Fault fault =
      gpu.DeferCheck({indices, ids}, [check](auto copies) { return check(copies).status(); });
  const SortedPairs steps =
      ListSortedSteps(gpu, {ids.size(), StepOrder::kSorted, ListOfIds(gpu, ids, *segments),
                            ListOfIds(gpu, indices, data.dim(0)), fault});
  FoldSegments(gpu, {.divide = DivideFor(kScale)}, data, steps, *segments,
               context.Allocate(0, WithRowCount(data.shape(), *segments)));
  return OkStatus();
}

template <SegmentScale kScale>
Status SparseSegmentsGrad(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_RETURN_IF_ERROR(CheckSparseSegmentShapes(context));
  const Tensor& grad = context.input(kSegmentData);
  const Tensor& indices = context.input(kRowIndices);
  const Tensor& ids = context.input(kSegmentIds);
  THAW_ASSIGN_OR_RETURN(const int64_t rows,
                        ReadRowCount(context.input(kOutputRows), "output_dim0"));
  Tensor& output = context.Allocate(0, WithRowCount(grad.shape(), rows));
  if (rows == 0) return OkStatus();
  const int64_t segments = grad.dim(0);
  const Fault fault = gpu.DeferCheck({indices, ids}, [=](auto copies) {
    return CheckSparseSegmentGradIds(Indices(copies[0]), rows, Indices(copies[1]), segments);
  });
  ListStepsArgs list{ids.size(), StepOrder::kAny, ListOfIds(gpu, indices, rows),
                     ListOfIds(gpu, ids, segments), fault};
  Tensor lengths;
  if (kScale != SegmentScale::kNone) {
    lengths = gpu.Zeros(DType::kInt64, {segments});
    list.source_uses = gpu.Out<int64_t>(lengths);
  }
  FoldSegments(gpu, {.divide = DivideFor(kScale), .source_uses = list.source_uses}, grad,
               ListSortedSteps(gpu, list), rows, output);
  return OkStatus();
}

template <SegmentScale kScale>
void RegisterSparseSegments(Registry& registry) {
  GpuOp(registry, SparseSegmentName(kScale, "")).Kernel(SparseSegments<kScale>);
  GpuOp(registry, SparseSegmentName(kScale, "WithNumSegments"))
      .OnHost("num_segments")
      .Kernel(SparseSegments<kScale>);
  GpuOp(registry, SparseSegmentName(kScale, "Grad"))
      .OnHost("output_dim0")
      .Hides(SortedStepsScratch)
      .Kernel(SparseSegmentsGrad<kScale>);
}

}  // namespace

void RegisterSegmentFoldKernels(Registry& registry) {
  const auto add = [&](std::string_view name, Fold fold, DTypeSet types) {
    GpuOp(registry, Cat("Segment", name))
        .Only("T", types)
        .Kernel<SortedSegments>(fold, Divide::kNot);
    for (const std::string& op : {Cat("UnsortedSegment", name), Cat("Segment", name, "V2")}) {
      GpuOp(registry, op)
          .Only("T", types)
          .OnHost("num_segments")
          .Hides(SortedStepsScratch)
          .Kernel<UnsortedSegments>(fold);
    }
  };
  add("Sum", Fold::kSum, kNumbers);
  add("Prod", Fold::kProd, kReals);
  add("Min", Fold::kMin, kOrderedReals);
  add("Max", Fold::kMax, kOrderedReals);
  GpuOp(registry, "SegmentMean")
      .Only("T", kOrderedReals | kComplexes)
      .Kernel<SortedSegments>(Fold::kSum, Divide::kByCount);
  GpuOp(registry, "_SpreadSegments").Kernel(SpreadSegments);
  RegisterSparseSegments<SegmentScale::kNone>(registry);
  RegisterSparseSegments<SegmentScale::kByLength>(registry);
  RegisterSparseSegments<SegmentScale::kBySqrtLength>(registry);
}

}  // namespace thaw::impl::gpu
