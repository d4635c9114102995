// One kernel for every reduction. A team of threads takes each piece of a line. Along rows its
// members are adjacent and meet by shuffles; along columns adjacent threads take adjacent columns,
// and meet in shared memory. Either way a warp reads adjacent elements.
#include <cmath>

#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/reduce/reduce_args.h"
#include "kernels/cuda/reduce/team.h"

namespace thaw::impl::gpu {
namespace {

// As Load, but with the branch on the dtype outside, so that no load waits for the one before.
template <typename T>
THAW_DEVICE void LoadBatch(const void* data, DType dtype, int64_t first, int64_t step,
                           T (&values)[kReduceBatch]) {
  const auto load_as = [&](DType known) {
#pragma unroll
    for (int i = 0; i < kReduceBatch; ++i) values[i] = Load<T>(data, known, first + i * step);
  };
  if (dtype == kDTypeOf<T>) return load_as(kDTypeOf<T>);
  if constexpr (std::is_same_v<T, float>) {
    dtype == DType::kHalf ? load_as(DType::kHalf) : load_as(DType::kBfloat16);
  } else if constexpr (std::is_integral_v<T>) {
    if (dtype == DType::kInt32) return load_as(DType::kInt32);
    dtype == DType::kBool ? load_as(DType::kBool) : load_as(dtype);
  }
}

template <typename T>
struct ValueReducer {
  using Element = T;
  using Partial = T;

  static T Identity(const ReducePass& pass) { return IdentityOf<T>(pass.fold, pass.input_type); }
  THAW_DEVICE T Start(T x, int64_t /*position*/) const { return args.squares_input ? x * x : x; }
  THAW_DEVICE T operator()(T a, T b) const { return FoldPair{args.pass.fold}(a, b); }
  THAW_DEVICE void Finish(T result, int64_t /*line_start*/, int64_t to) const {
    if (args.divisor != 1) result /= static_cast<T>(args.divisor);
    if constexpr (std::is_floating_point_v<T>) {
      if (args.takes_root) result = std::sqrt(result);
    }
    Store(args.pass.output, args.pass.output_type, to, result);
  }

  ReduceArgs args;
};

// The first of equal elements wins, and NaN loses to any number.
template <typename T>
struct PositionReducer {
  using Element = T;
  struct Partial {
    T value;
    int64_t position;
  };

  static Partial Identity(const ReducePass& pass) {
    return {std::is_integral_v<T> ? IdentityOf<T>(pass.fold, pass.input_type)
                                  : std::numeric_limits<T>::quiet_NaN(),
            INT64_MAX};
  }
  THAW_DEVICE Partial Start(T x, int64_t position) const { return {x, position}; }
  THAW_DEVICE Partial operator()(Partial a, Partial b) const {
    if (Beats(a.value, b.value)) return a;
    return Beats(b.value, a.value) || b.position < a.position ? b : a;
  }
  THAW_DEVICE bool Beats(T a, T b) const {
    return (args.pass.fold == Fold::kMin ? a < b : a > b) || (!IsUnordered(a) && IsUnordered(b));
  }
  THAW_DEVICE void Finish(Partial best, int64_t line_start, int64_t to) const {
    const ReducePass& pass = args.pass;
    if (args.input_positions != nullptr) {
      best.position = args.input_positions[line_start + best.position * pass.lines.inner];
    }
    Store(args.positions, args.position_type, to, best.position);
    if (pass.output != nullptr) static_cast<T*>(pass.output)[to] = best.value;
  }

  ArgReduceArgs args;
};

template <typename Reducer>
struct ReducePieces {
  using T = typename Reducer::Element;
  using Partial = typename Reducer::Partial;

  THAW_DEVICE void operator()(const Block& block) const {
    const ReducePass& pass = reducer.args.pass;
    const Lines& lines = pass.lines;
    const bool is_row = lines.inner == 1;
    const int width = kBlockTeam / pass.team;
    const int member = is_row ? block.thread() % pass.team : block.thread() / width;
    const int slot = is_row ? block.thread() / pass.team : block.thread() % width;
    // A grid's size fits in 32 bits, in which division is several times faster.
    const auto index = static_cast<uint32_t>(block.index());
    const auto pieces = static_cast<uint32_t>(lines.pieces);
    const int64_t piece = index % pieces;
    const int64_t line = int64_t{index / pieces} * width + slot;
    const int64_t outer = is_row ? line : line / lines.inner;
    const int64_t column = line - outer * lines.inner;
    const int64_t start = outer * lines.length * lines.inner + column;
    const bool exists = line < lines.count();

    const int64_t begin = piece * lines.piece_length;
    const int64_t end = exists ? std::min(begin + lines.piece_length, lines.length) : 0;
    Partial partial = Gather(start, begin + member, end);
    partial = is_row ? Team(block, pass.team).Reduce(partial, Combiner{reducer})
                     : MeetDownColumns(block, partial, member, width);
    if (exists && member == 0) {
      reducer.Finish(partial, start, (outer * lines.pieces + piece) * lines.inner + column);
    }
  }

  // Keeps the reducer's arguments where they are, in constant memory.
  struct Combiner {
    THAW_DEVICE Partial operator()(Partial a, Partial b) const { return reducer(a, b); }
    const Reducer& reducer;
  };

  // This member's share of a piece.
  THAW_DEVICE Partial Gather(int64_t start, int64_t position, int64_t end) const {
    const ReducePass& pass = reducer.args.pass;
    const int64_t inner = pass.lines.inner;
    Partial partial = identity;
#pragma unroll 1
    while (position + (kReduceBatch - 1) * pass.team < end) {
      T values[kReduceBatch];
      LoadBatch(pass.input, pass.input_type, start + position * inner, pass.team * inner, values);
#pragma unroll
      for (const T value : values) {
        partial = reducer(partial, reducer.Start(value, position));
        position += pass.team;
      }
    }
#pragma unroll 1
    for (; position < end; position += pass.team) {
      const T value = Load<T>(pass.input, pass.input_type, start + position * inner);
      partial = reducer(partial, reducer.Start(value, position));
    }
    return partial;
  }

  // Member 0 gets the result. Each place is written once, so one barrier for each step is enough.
  THAW_DEVICE Partial MeetDownColumns(const Block& block, Partial partial, int member,
                                      int width) const {
    Partial* own = SharedMemory<Partial>(block) + block.thread();
    for (int half = reducer.args.pass.team / 2; half > 0; half /= 2) {
      if (member >= half && member < 2 * half) *own = partial;
      block.Sync();
      if (member < half) partial = reducer(partial, own[half * width]);
    }
    return partial;
  }

  Reducer reducer;
  Partial identity;
};

template <template <typename> typename Reducer, typename Args>
void RunPass(const Args& args, Queue& queue) {
  const ReducePass& pass = args.pass;
  const int64_t blocks = CountParts(pass.lines.count(), pass.lines_per_block()) * pass.lines.pieces;
  ForComputeType(pass.input_type, queue, [&]<typename T>() {
    queue.ForBlocks({blocks, kBlockTeam, kBlockTeam * sizeof(typename Reducer<T>::Partial)},
                    ReducePieces<Reducer<T>>{{args}, Reducer<T>::Identity(pass)});
  });
}

}  // namespace

void AddReductionRoutines(RoutineTable& table) {
  table.Add(RunPass<ValueReducer, ReduceArgs>);
  table.Add(RunPass<PositionReducer, ArgReduceArgs>);
}

}  // namespace thaw::impl::gpu
