// Compiled without fused multiply-adds, so that values on an edge fall as they do on the CPU.
#include "kernels/cuda/elementwise/family.h"
#include "kernels/cuda/elementwise/spacing_args.h"
#include "kernels/cuda/launch/device_code.h"
#include "kernels/math/search.h"

namespace thaw::impl::gpu {
namespace {

template <typename T>
struct SequenceElement {
  THAW_DEVICE T At(int64_t i) const {
    if constexpr (std::is_integral_v<T>) {
      return args.start.whole + static_cast<uint64_t>(i) * args.step_or_stop.whole;
    } else {
      const auto start = static_cast<T>(args.start.real);
      const auto other = static_cast<T>(args.step_or_stop.real);
      if (!args.has_stop) return start + static_cast<T>(i) * other;
      const int64_t last = args.count - 1;
      return i == 0 ? start : i == last ? other : start + (other - start) / last * i;
    }
  }
  THAW_DEVICE void operator()(int64_t i) const { Store(args.output, args.dtype, i, At(i)); }
  SequenceArgs args;
};

void WriteSequence(const SequenceArgs& args, Queue& queue) {
  ForComputeType(args.dtype, queue,
                 [&]<typename T>() { queue.ForEach(args.count, SequenceElement<T>{args}); });
}

template <typename T>
struct SearchElement {
  THAW_DEVICE void operator()(int64_t i) const {
    const T* row = static_cast<const T*>(args.bounds) + i / args.values_in_row * args.bounds_in_row;
    const T value = static_cast<const T*>(args.values)[i];
    Store(args.positions, args.position_type, i,
          args.is_upper ? CountBoundsBefore<true>(row, args.bounds_in_row, value)
                        : CountBoundsBefore<false>(row, args.bounds_in_row, value));
  }
  SearchArgs args;
};

void Search(const SearchArgs& args, Queue& queue) {
  ForComputeType(args.dtype, queue,
                 [&]<typename T>() { queue.ForEach(args.count, SearchElement<T>{args}); });
}

template <typename T>
struct CrossElement {
  THAW_DEVICE void operator()(int64_t i) const {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    const auto term = [&](int64_t left, int64_t right) {
      return static_cast<Wrapping>(Load<T>(args.left, args.dtype, left)) *
             Load<T>(args.right, args.dtype, right);
    };
    const int64_t next = i % 3 == 2 ? i - 2 : i + 1;
    const int64_t previous = i % 3 == 0 ? i + 2 : i - 1;
    Store<T>(args.product, args.dtype, i, term(next, previous) - term(previous, next));
  }
  CrossArgs args;
};

void Cross(const CrossArgs& args, Queue& queue) {
  ForComputeType(args.dtype, queue,
                 [&]<typename T>() { queue.ForEach(args.count, CrossElement<T>{args}); });
}

}  // namespace

void AddSpacingRoutines(RoutineTable& table) {
  table.Add(WriteSequence);
  table.Add(Search);
  table.Add(Cross);
}

}  // namespace thaw::impl::gpu
