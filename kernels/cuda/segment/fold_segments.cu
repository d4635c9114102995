// The device code of the segment ops. No float is added by an atomic where the order could matter,
// so results are the same on every run.
#include <cfloat>
#include <cmath>

#include "kernels/cuda/array/divisor.h"
#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/segment/family.h"
#include "kernels/cuda/segment/fold_segments_args.h"
#include "kernels/math/search.h"

namespace thaw::impl::gpu {
namespace {

constexpr int64_t kFanOut = int64_t{1} << kFanOutBits;

THAW_DEVICE int64_t IdAt(const IdList& list, int64_t i) {
  return Load<int64_t>(list.ids, list.dtype, i);
}

struct ListStep {
  THAW_DEVICE void operator()(int64_t i) const {
    using Order = ListStepsArgs::Order;
    const int64_t target = IdAt(args.targets, i);
    const bool has_source = args.sources.ids != nullptr;
    const int64_t source = has_source ? IdAt(args.sources, i) : i;
    const bool is_bad =
        target >= args.targets.limit || (target < 0 && args.order != Order::kAnySkippingNegative) ||
        (has_source && (source < 0 || source >= args.sources.limit)) ||
        (args.order == Order::kSorted && i > 0 && IdAt(args.targets, i - 1) > target);
    if (is_bad) Raise(args.fault);
    const bool counts = !is_bad && target >= 0;
    args.listed_targets[i] = counts ? target : args.targets.limit;
    args.listed_sources[i] = counts ? source : -1;
    if (counts && args.source_uses != nullptr) AtomicAdd(args.source_uses + source, int64_t{1});
  }

  ListStepsArgs args;
};

void ListSteps(const ListStepsArgs& args, Queue& queue) {
  queue.ForEach(args.count, ListStep{args});
}

struct FindSegmentStart {
  THAW_DEVICE void operator()(int64_t segment) const {
    args.starts[segment] = CountBoundsBefore<false>(args.targets, args.steps, segment);
  }
  FoldSegmentsArgs args;
};

// A thread for each column of each result, so that a warp reads adjacent elements. One common id
// must not leave a few threads with most of the steps. So aligned runs of steps that lie within one
// segment are folded beforehand, level by level, and a segment takes the longest runs that fit.
template <typename T>
struct FoldColumn {
  using Divide = FoldSegmentsArgs::Divide;

  THAW_DEVICE void operator()(int64_t i) const {
    int64_t row = i;
    const int64_t column = width.Peel(row);
    int64_t begin = 0;
    int64_t end = 0;
    if (level == 0) {
      begin = args.starts[row];
      end = args.starts[row + 1];
    } else {
      const int shift = level * kFanOutBits;
      if (args.targets[row << shift] != args.targets[((row + 1) << shift) - 1]) return;
      begin = row * kFanOut;
      end = begin + kFanOut;
    }
    const T result = FoldRange(begin, end, column);
    if (level == 0) {
      Store(args.output, args.dtype, i, Finish(result, end - begin));
    } else {
      PartialsOf(level)[i] = result;
    }
  }

  THAW_DEVICE T* PartialsOf(int wanted) const {
    int64_t rows = 0;
    for (int lower = 1; lower < wanted; ++lower) rows += args.steps >> (lower * kFanOutBits);
    return static_cast<T*>(args.partials) + rows * args.width;
  }

  // A level's own result covers one run of the level below. A segment takes the two ragged ends of
  // its range from each level, and leaves the rest to the next.
  THAW_DEVICE T FoldRange(int64_t begin, int64_t end, int64_t column) const {
    T result = start;
    for (int from = level == 0 ? 0 : level - 1; begin < end; ++from) {
      const T* partials = from == 0 ? nullptr : PartialsOf(from);
      const int64_t first_run = (begin + kFanOut - 1) >> kFanOutBits;
      const int64_t end_run = level == 0 ? end >> kFanOutBits : first_run;
      const int64_t skipped = first_run < end_run ? (end_run - first_run) * kFanOut : 0;
#pragma unroll 1
      for (int64_t next = begin; next < end - skipped; ++next) {
        const int64_t at = next < first_run * kFanOut ? next : next + skipped;
        result = FoldPair{args.fold}(
            result, from == 0 ? ReadStep(at, column) : partials[at * args.width + column]);
      }
      begin = first_run;
      end = end_run;
    }
    return result;
  }

  THAW_DEVICE T ReadStep(int64_t step, int64_t column) const {
    const int64_t source = args.sources[step];
    if (source < 0) return start;
    const T value = Load<T>(args.data, args.dtype, source * args.width + column);
    return args.source_uses != nullptr ? Divided(value, args.source_uses[source]) : value;
  }

  THAW_DEVICE T Finish(T result, int64_t count) const {
    if (count <= 0) return args.fold == Fold::kProd || args.starts_finite ? start : 0;
    return args.source_uses == nullptr ? Divided(result, count) : result;
  }

  THAW_DEVICE T Divided(T sum, int64_t count) const {
    if (args.divide == Divide::kNot) return sum;
    const auto divisor = static_cast<T>(count);
    if constexpr (std::is_integral_v<T>) {
      return (args.dtype == DType::kInt32 ? static_cast<int32_t>(sum) : sum) / divisor;
    } else {
      return sum / (args.divide == Divide::kByCount ? divisor : std::sqrt(divisor));
    }
  }

  FoldSegmentsArgs args;
  Divisor width;
  T start;
  int level;  // Of the partials to write, or 0 for the output.
};

constexpr double LargestFinite(DType dtype) {
  if (dtype == DType::kHalf) return 0x1.ffcp15;
  if (dtype == DType::kBfloat16) return 0x1.fep127;
  return dtype == DType::kFloat ? FLT_MAX : DBL_MAX;
}

void FoldSortedSteps(const FoldSegmentsArgs& args, Queue& queue) {
  queue.ForEach(args.segments + 1, FindSegmentStart{args});
  ForComputeType(args.dtype, queue, [&]<typename T>() {
    T start = IdentityOf<T>(args.fold, args.dtype);
    if constexpr (std::is_floating_point_v<T>) {
      if (args.starts_finite && std::isinf(start)) {
        start = static_cast<T>(std::copysign(LargestFinite(args.dtype), start));
      }
    }
    const auto fold = [&](int64_t rows, int level) {
      queue.ForEach(rows * args.width, FoldColumn<T>{args, Divisor(args.width), start, level});
    };
    int level = 0;
    for (int64_t runs = args.steps / kFanOut; runs > 0; runs /= kFanOut) fold(runs, ++level);
    fold(args.segments, 0);
  });
}

template <typename T>
struct SpreadUnit {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t row = i;
    const int64_t column = width.Peel(row);
    const int64_t id = IdAt(args.ids, row);
    if (id >= args.ids.limit && column == 0) Raise(args.fault);
    if (column >= args.width) return;
    const T* segments = static_cast<const T*>(args.segments);
    static_cast<T*>(args.rows)[i] =
        id >= 0 && id < args.ids.limit ? segments[id * args.width + column] : T{};
  }

  SpreadSegmentsArgs args;
  Divisor width;
};

void SpreadRows(const SpreadSegmentsArgs& args, Queue& queue) {
  const int64_t width = std::max<int64_t>(args.width, 1);  // The ids of empty rows are checked too.
  ForWidth(args.unit, queue, [&]<typename T>() {
    queue.ForEach(args.count * width, SpreadUnit<T>{args, Divisor(width)});
  });
}

struct CountValue {
  THAW_DEVICE void operator()(int64_t i) const {
    const int64_t value = IdAt(args.values, i);
    if (value < 0) Raise(args.negative);
    const bool counts = value >= 0 && value < args.values.limit;
    const int64_t bin = counts ? row_length.Into(i) * args.values.limit + value : args.all_bins;
    if (args.targets != nullptr) args.targets[i] = bin;
    if (!counts || args.bins == nullptr) return;
    if (args.dtype == DType::kInt32) return Add<int32_t>(i, bin);
    if (args.dtype == DType::kInt64) return Add<int64_t>(i, bin);
    args.dtype == DType::kFloat ? Add<float>(i, bin) : Add<double>(i, bin);
  }

  template <typename T>
  THAW_DEVICE void Add(int64_t i, int64_t bin) const {
    T* place = static_cast<T*>(args.bins) + bin;
    if (args.only_presence) {
      *place = 1;  // Every writer writes the same.
    } else {
      AtomicAdd(place, args.weights != nullptr ? static_cast<const T*>(args.weights)[i] : T{1});
    }
  }

  CountValuesArgs args;
  Divisor row_length;
};

void CountValues(const CountValuesArgs& args, Queue& queue) {
  queue.ForEach(args.count, CountValue{args, Divisor(args.row_length)});
}

}  // namespace

void AddFoldRoutines(RoutineTable& table) {
  table.Add(ListSteps);
  table.Add(FoldSortedSteps);
  table.Add(SpreadRows);
  table.Add(CountValues);
}

}  // namespace thaw::impl::gpu
