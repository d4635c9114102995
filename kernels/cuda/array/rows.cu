#include "kernels/cuda/array/family.h"
#include "kernels/cuda/array/row_args.h"
#include "kernels/cuda/launch/device_code.h"

namespace thaw::impl::gpu {
namespace {

THAW_DEVICE bool IsInRange(int64_t index, int64_t limit, const Fault& fault) {
  if (static_cast<uint64_t>(index) < static_cast<uint64_t>(limit)) return true;
  if (fault.earliest != nullptr) Raise(fault);
  return false;
}

// Negative for a bad index.
THAW_DEVICE int64_t PickedRow(const RowPicker& picker, int64_t matrix) {
  const int64_t within = picker.count.Peel(matrix);
  const int64_t position = picker.outer.Into(matrix) * picker.count.value() + within;
  auto index = Load<int64_t>(picker.indices, picker.dtype, position);
  if (picker.wraps) {
    index %= picker.limit;
    if (index < 0) index += picker.limit;
  }
  return IsInRange(index, picker.limit, picker.fault) ? matrix * picker.limit + index : -1;
}

struct PickRow {
  THAW_DEVICE void operator()(int64_t i) const {
    const int64_t row = PickedRow(args.picker, i);
    args.rows[i] = row < 0 ? args.none : row;
  }
  PickRowsArgs args;
};

struct FlattenVector {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t row = args.first_axis == 0 ? 0 : args.rows[i];
    bool fits = row != args.none;
#pragma unroll 1
    for (int axis = 0; axis < args.axes; ++axis) {
      const auto index =
          Load<int64_t>(args.vectors, args.dtype, i * args.depth + args.first_axis + axis);
      fits &= IsInRange(index, args.limits[axis], args.fault);
      if (fits) row += index * args.strides[axis];
    }
    args.rows[i] = fits ? row : args.none;
  }
  FlattenArgs args;
};

template <typename T>
struct GatherUnit {
  THAW_DEVICE const T* Source(int64_t row) const {
    if (args.addresses != nullptr) return static_cast<const T*>(args.addresses[row]);
    const int64_t picked = PickedRow(args.picker, row);
    return picked < 0 ? nullptr : static_cast<const T*>(args.params) + picked * args.width.value();
  }
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t row = i;
    const int64_t column = args.width.Peel(row);
    const T* source = Source(row);
    static_cast<T*>(args.result)[i] = source == nullptr ? T{} : source[column];
  }
  GatherRowsArgs args;
};

// The first entry from `first` on whose row is above `row`.
THAW_DEVICE int64_t EndOfRow(const SortedRows& sorted, int64_t first, int64_t row) {
  if (first == sorted.count || sorted.rows[first] > row) return first;
  for (int64_t last = sorted.count; first < last;) {
    const int64_t middle = first + (last - first) / 2;
    if (sorted.rows[middle] <= row) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return first;
}

THAW_DEVICE int64_t PositionOf(const SortedRows& sorted, int64_t entry) {
  return sorted.positions == nullptr ? entry : sorted.positions[entry];
}

THAW_DEVICE bool MayWrite(const ScatterRowsArgs& args, int64_t row) {
  return row != args.none &&
         (args.guard.earliest == nullptr || *args.guard.earliest > args.guard.ticket);
}

// Only the last of equal rows writes.
template <typename T>
struct AssignUnit {
  THAW_DEVICE void operator()(int64_t entry) const {
    const SortedRows& sorted = args.sorted;
    const int64_t column = args.width.Peel(entry);
    const int64_t row = sorted.rows[entry];
    if (!MayWrite(args, row) || (entry + 1 < sorted.count && sorted.rows[entry + 1] == row)) return;
    static_cast<T*>(args.target)[row * args.width.value() + column] = static_cast<const T*>(
        args.updates)[PositionOf(sorted, entry) * args.update_stride + column];
  }
  ScatterRowsArgs args;
};

template <typename T>
THAW_DEVICE T CombineNumbers(CombineRowsArgs::Op op, T a, T b) {
  using Op = CombineRowsArgs::Op;
  if (op == Op::kAdd) return a + b;
  if (op == Op::kSub) return a - b;
  if (op == Op::kMul) return a * b;
  if (op == Op::kDiv) return a / b;
  const bool is_nan = b != b;  // NOLINT(misc-redundant-expression)
  return is_nan || (op == Op::kMin ? b < a : a < b) ? b : a;
}

THAW_DEVICE int64_t CombineIntegers(CombineRowsArgs::Op op, DType dtype, int64_t a, int64_t b) {
  using Op = CombineRowsArgs::Op;
  if (dtype == DType::kUint64 || op == Op::kAdd || op == Op::kSub || op == Op::kMul) {
    const auto wrapped = CombineNumbers<uint64_t>(op, a, b);
    return dtype == DType::kBool ? wrapped != 0 : static_cast<int64_t>(wrapped);
  }
  if (op != Op::kDiv || b != -1) return CombineNumbers(op, a, b);
  // The lowest integer of each dtype is its own negative.
  const int unused_bits = dtype == DType::kInt8    ? 56
                          : dtype == DType::kInt16 ? 48
                          : dtype == DType::kInt32 ? 32
                                                   : 0;
  return static_cast<int64_t>(-static_cast<uint64_t>(a) << unused_bits) >> unused_bits;
}

// The first of equal rows applies them all, in the order in which they were given.
template <typename T>
struct CombineElement {
  THAW_DEVICE void operator()(int64_t entry) const {
    const ScatterRowsArgs& scatter = args.scatter;
    const SortedRows& sorted = scatter.sorted;
    const int64_t column = scatter.width.Peel(entry);
    const int64_t row = sorted.rows[entry];
    if (!MayWrite(scatter, row) || (entry > 0 && sorted.rows[entry - 1] == row)) return;
    const int64_t place = row * scatter.width.value() + column;
    T value = Load<T>(scatter.target, args.dtype, place);
    constexpr int kAtOnce = std::is_integral_v<T> ? 1 : 8;  // Loads in flight, for a popular row.
    for (const int64_t end = EndOfRow(sorted, entry + 1, row); entry < end; entry += kAtOnce) {
      T updates[kAtOnce] = {};
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (entry + i >= end) continue;
        updates[i] = Load<T>(scatter.updates, args.dtype,
                             PositionOf(sorted, entry + i) * scatter.update_stride + column);
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if constexpr (std::is_integral_v<T>) {
          value = CombineIntegers(args.op, args.dtype, value, updates[i]);
        } else if (entry + i < end) {
          value = CombineNumbers(args.op, value, updates[i]);
        }
      }
    }
    Store(scatter.target, args.dtype, place, value);
  }
  CombineRowsArgs args;
};

template <typename T>
struct SumWeightedElement {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t row = i;
    const int64_t column = args.width.Peel(row);
    int64_t entry = EndOfRow(args.sorted, 0, row - 1);
    T sum = 0;
#pragma unroll 2
    for (const int64_t end = EndOfRow(args.sorted, entry, row); entry < end; ++entry) {
      const int64_t position = PositionOf(args.sorted, entry);
      sum += Load<T>(args.weights, args.dtype, position) *
             Load<T>(args.matrix, args.dtype, args.sources[position] * args.width.value() + column);
    }
    Store(args.product, args.dtype, i, sum);
  }
  SumWeightedRowsArgs args;
};

struct FindRowEnd {
  THAW_DEVICE void operator()(int64_t row) const { args.ends[row] = EndOfRow(args.sorted, 0, row); }
  FindRowEndsArgs args;
};

struct CheckInteger {
  THAW_DEVICE void operator()(int64_t i) const {
    const auto value = Load<int64_t>(args.values, args.dtype, i);
    const bool is_good = args.rule == CheckIntegersArgs::Rule::kNotZero
                             ? value != 0
                             : i == 0 || Load<int64_t>(args.values, args.dtype, i - 1) < value;
    if (!is_good) Raise(args.fault);
  }
  CheckIntegersArgs args;
};

template <typename Functor, typename Args>
void RunForCount(const Args& args, Queue& queue) {
  queue.ForEach(args.count, Functor{args});
}

void GatherRowsRoutine(const GatherRowsArgs& args, Queue& queue) {
  ForWidth(args.unit, queue, [&]<typename T>() { RunForCount<GatherUnit<T>>(args, queue); });
}

void AssignRowsRoutine(const AssignRowsArgs& args, Queue& queue) {
  const int64_t count = args.scatter.sorted.count * args.scatter.width.value();
  ForWidth(args.unit, queue,
           [&]<typename T>() { queue.ForEach(count, AssignUnit<T>{args.scatter}); });
}

void CombineRowsRoutine(const CombineRowsArgs& args, Queue& queue) {
  const int64_t count = args.scatter.sorted.count * args.scatter.width.value();
  ForComputeType(args.dtype, queue,
                 [&]<typename T>() { queue.ForEach(count, CombineElement<T>{args}); });
}

void SumWeightedRowsRoutine(const SumWeightedRowsArgs& args, Queue& queue) {
  ForComputeType(args.dtype, queue,
                 [&]<typename T>() { RunForCount<SumWeightedElement<T>>(args, queue); });
}

}  // namespace

void AddRowRoutines(RoutineTable& table) {
  table.Add(RunForCount<PickRow, PickRowsArgs>);
  table.Add(RunForCount<FlattenVector, FlattenArgs>);
  table.Add(RunForCount<FindRowEnd, FindRowEndsArgs>);
  table.Add(RunForCount<CheckInteger, CheckIntegersArgs>);
  table.Add(GatherRowsRoutine);
  table.Add(AssignRowsRoutine);
  table.Add(CombineRowsRoutine);
  table.Add(SumWeightedRowsRoutine);
}

}  // namespace thaw::impl::gpu
