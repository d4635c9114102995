#include "kernels/cuda/array/family.h"
#include "kernels/cuda/array/pattern_args.h"
#include "kernels/cuda/launch/device_code.h"

namespace thaw::impl::gpu {
namespace {

template <typename T>
struct ExtendUnit {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t rest = i;
    int64_t source = 0;
    int64_t stride = 1;
    bool is_inside = true;
#pragma unroll 1
    for (int a = args.rank - 1; a >= 0; --a) {
      const ExtendArgs::Axis& axis = args.axes[a];
      int64_t at = axis.extended.Peel(rest) - axis.before;
      if (args.wraps && at < 0) at += axis.size;
      if (args.mirrors && at < 0) at = args.gap - 1 - at;
      if (args.mirrors && at >= axis.size) at = 2 * axis.size - 1 - args.gap - at;
      is_inside &= at >= 0 && at < axis.size;
      source += at * stride;
      stride *= axis.size;
    }
    static_cast<T*>(args.output)[i] =
        is_inside ? static_cast<const T*>(args.input)[source] : args.value.template Repeated<T>();
  }
  ExtendArgs args;
};

void ExtendRoutine(const ExtendArgs& args, Queue& queue) {
  ForWidth(args.unit, queue, [&]<typename T>() { queue.ForEach(args.count, ExtendUnit<T>{args}); });
}

template <typename T>
struct FoldMirrorElement {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t outer = i;
    const int64_t inner = args.inner.Peel(outer);
    const int64_t at = args.size.Peel(outer);
    const auto term = [&](int64_t position) {
      const int64_t row = outer * args.length + args.before + position;
      return Load<T>(args.padded, args.dtype, row * args.inner.value() + inner);
    };
    const int64_t size = args.size.value();
    const int64_t left = args.gap - 1 - at;
    const int64_t right = 2 * size - 1 - args.gap - at;
    T sum = 0;
    if (left < 0 && left >= -args.before) sum += term(left);
    sum += term(at);
    if (right >= size && right < args.length - args.before) sum += term(right);
    Store(args.sums, args.dtype, i, sum);
  }
  FoldMirrorArgs args;
};

void FoldMirrorRoutine(const FoldMirrorArgs& args, Queue& queue) {
  ForComputeType(args.dtype, queue,
                 [&]<typename T>() { queue.ForEach(args.count, FoldMirrorElement<T>{args}); });
}

template <typename T>
struct ReverseSequenceUnit {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t sequences = args.batch_stride.Into(i);
    int64_t steps = args.time_stride.Into(i);
    const int64_t length = args.lengths[args.batch.Peel(sequences)];
    const int64_t time = args.steps.Peel(steps);
    const int64_t ahead = time < length && length <= args.steps.value() ? length - 1 - 2 * time : 0;
    static_cast<T*>(args.output)[i] =
        static_cast<const T*>(args.input)[i + ahead * args.time_stride.value()];
  }
  ReverseSequenceArgs args;
};

void ReverseSequenceRoutine(const ReverseSequenceArgs& args, Queue& queue) {
  ForWidth(args.unit, queue,
           [&]<typename T>() { queue.ForEach(args.count, ReverseSequenceUnit<T>{args}); });
}

template <typename T>
struct OneHotElement {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t outer = i;
    const int64_t inner = args.inner.Peel(outer);
    const int64_t label = args.depth.Peel(outer);
    const auto hot =
        Load<int64_t>(args.indices, args.index_type, outer * args.inner.value() + inner);
    static_cast<T*>(args.output)[i] = *static_cast<const T*>(hot == label ? args.on : args.off);
  }
  OneHotArgs args;
};

void OneHotRoutine(const OneHotArgs& args, Queue& queue) {
  ForWidth(args.unit, queue,
           [&]<typename T>() { queue.ForEach(args.count, OneHotElement<T>{args}); });
}

template <typename T>
struct KeepBandElement {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t rest = i;
    const int64_t column = args.columns.Peel(rest);
    const int64_t diagonal = column - args.rows.Peel(rest);
    if ((args.below >= 0 && -diagonal > args.below) || (args.above >= 0 && diagonal > args.above)) {
      static_cast<T*>(args.matrices)[i] = T{};
    }
  }
  KeepBandArgs args;
};

void KeepBandRoutine(const KeepBandArgs& args, Queue& queue) {
  ForWidth(args.unit, queue,
           [&]<typename T>() { queue.ForEach(args.count, KeepBandElement<T>{args}); });
}

}  // namespace

void AddPatternRoutines(RoutineTable& table) {
  table.Add(ExtendRoutine);
  table.Add(FoldMirrorRoutine);
  table.Add(ReverseSequenceRoutine);
  table.Add(OneHotRoutine);
  table.Add(KeepBandRoutine);
}

}  // namespace thaw::impl::gpu
