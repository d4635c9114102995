#include "kernels/cuda/array/row_list.h"

#include <algorithm>
#include <utility>

#include "kernels/cuda/array/copy.h"
#include "kernels/cuda/array/rows.h"
#include "kernels/cuda/reduce/sort_scan.h"

namespace thaw::impl::gpu {
namespace {

CombineRowsArgs::Op CombineOpOf(ScatterMode mode) {
  using enum CombineRowsArgs::Op;
  switch (mode) {
    case ScatterMode::kAdd:
      return kAdd;
    case ScatterMode::kSub:
      return kSub;
    case ScatterMode::kMul:
      return kMul;
    case ScatterMode::kDiv:
      return kDiv;
    case ScatterMode::kMin:
      return kMin;
    default:
      return kMax;
  }
}

Fault CheckDivisorsLater(Gpu& gpu, const Tensor& updates) {
  const Fault fault = gpu.DeferCheck(
      {updates}, [](std::span<const Tensor> evidence) { return CheckDivisors(evidence[0]); });
  gpu.Launch(CheckIntegersArgs{gpu.In(updates), StorageType(updates.dtype()), updates.size(),
                               CheckIntegersArgs::Rule::kNotZero, fault});
  return fault;
}

}  // namespace

void RowList::Sort(Gpu& gpu) {
  if (rows.size() <= 1) return;
  SortedPairs sorted = StableSort(gpu, rows, KeyBitsFor(none));
  rows = std::move(sorted.keys);
  positions = std::move(sorted.values);
}

SortedRows RowList::AsSorted(Gpu& gpu) const {
  return {gpu.In<int64_t>(rows), gpu.In<int64_t>(positions), rows.size()};
}

RowPicker CheckedPicker(Gpu& gpu, const Tensor& indices, const GatherSizes& sizes,
                        std::string_view what) {
  const auto explain = [what, limit = sizes.limit](std::span<const Tensor> evidence) {
    return CheckIndexRange(Indices(evidence[0]), limit, what, evidence[0].shape());
  };
  return {.indices = gpu.In(indices),
          .dtype = indices.dtype(),
          .limit = sizes.limit,
          .count = Divisor(sizes.count),
          .outer = Divisor(sizes.outer),
          .fault = gpu.DeferCheck({indices}, explain)};
}

RowList PickRows(Gpu& gpu, const RowPicker& picker, int64_t count, int64_t none) {
  RowList list{.rows = gpu.Allocate(DType::kInt64, {count}), .none = none, .fault = picker.fault};
  gpu.Launch(PickRowsArgs{picker, gpu.Out<int64_t>(list.rows), count, none});
  return list;
}

RowList FlattenVectors(Gpu& gpu, const Tensor& vectors, int64_t count, const Shape& limits,
                       const Shape& strides, int64_t none, Fault fault) {
  RowList list{.rows = gpu.Allocate(DType::kInt64, {count}), .none = none, .fault = fault};
  FlattenArgs args{.vectors = gpu.In(vectors),
                   .dtype = vectors.dtype(),
                   .rows = gpu.Out<int64_t>(list.rows),
                   .count = count,
                   .none = none,
                   .depth = limits.rank(),
                   .fault = fault};
  do {
    args.axes = std::min(args.depth - args.first_axis, kMostWalkedAxes);
    std::copy_n(limits.begin() + args.first_axis, args.axes, args.limits);
    std::copy_n(strides.begin() + args.first_axis, args.axes, args.strides);
    gpu.Launch(args);
    args.first_axis += args.axes;
  } while (args.first_axis < args.depth);
  return list;
}

void UpdateRows(Gpu& gpu, Tensor& target, const RowList& list, const Tensor& updates,
                ScatterMode mode) {
  if (list.rows.size() == 0 || target.size() == 0) return;
  const DType dtype = target.dtype();
  if (!ScatterTypes(mode).contains(dtype)) {
    throw StatusError(InvalidArgument("this operation is not defined for ", dtype, " on a GPU"));
  }
  const int64_t width = target.size() / list.none;
  Tensor source = updates;
  if (updates.rank() == 0) {
    source = gpu.Allocate(dtype, {width});
    Fill(gpu, source, updates);
  }
  const bool divides_integers = mode == ScatterMode::kDiv && kIntegers.contains(StorageType(dtype));
  const auto scatter = [&](int64_t items_in_row) {
    return ScatterRowsArgs{
        .sorted = list.AsSorted(gpu),
        .none = list.none,
        .target = gpu.Out(target),
        .updates = gpu.In(source),
        .update_stride = updates.rank() == 0 ? 0 : items_in_row,
        .width = Divisor(items_in_row),
        .guard = divides_integers ? CheckDivisorsLater(gpu, source) : list.fault};
  };
  if (mode == ScatterMode::kUpdate) {
    const int64_t row_bytes = width * static_cast<int64_t>(SizeOf(dtype));
    const int unit =
        UnitFinder().FitAddress(gpu.In(target)).FitAddress(gpu.In(source)).Fit(row_bytes).bytes();
    return gpu.Launch(AssignRowsArgs{scatter(row_bytes / unit), unit});
  }
  const Summands summands(dtype);
  gpu.Launch(CombineRowsArgs{scatter(width * summands.count), summands.dtype, CombineOpOf(mode)});
}

}  // namespace thaw::impl::gpu
