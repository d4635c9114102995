// Softmax and cross entropy. A team of up to a block takes each row, and keeps it in registers
// between the three sweeps, so that memory is read once. What does not fit is read again.
#include <cmath>

#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/reduce/fold.h"
#include "kernels/cuda/reduce/softmax_args.h"
#include "kernels/cuda/reduce/team.h"

namespace thaw::impl::gpu {
namespace {

constexpr int kHeldLogits = 8;  // By each thread.

template <typename T>
struct SoftmaxRows {
  using Kind = SoftmaxArgs::Kind;
  static constexpr T kNoLogit = -std::numeric_limits<T>::infinity();

  // What a thread knows of its row.
  struct Row {
    int64_t index;
    int64_t classes;  // Zero beyond the last row.
    int64_t label = -1;
    T largest = kNoLogit;
    T log_sum = 0;
    T scale = 0;
    T loss = 0;  // This thread's share.
  };

  THAW_DEVICE void operator()(const Block& block) const {
    const Team team(block, team_size);
    const bool exists = team.item() < args.rows;
    Row row{team.item(), exists ? args.classes : 0};
    if (exists && args.kind == Kind::kSparseLoss) {
      row.label = Load<int64_t>(args.labels.data, args.label_type, row.index);
      if (team.member() == 0 && (row.label < 0 || row.label >= row.classes)) Raise(args.bad_label);
    }
    T held[kHeldLogits];
    if (args.dtype == kDTypeOf<T>) {  // With a known dtype, no load waits for the one before.
      Hold(team, row, kDTypeOf<T>, held);
    } else {
      Hold(team, row, args.dtype, held);
    }

    // A NaN that this misses reaches the result through the sum.
    Sweep(team, row, held, [&](int64_t, T x) { row.largest = std::fmax(row.largest, x); });
    row.largest = team.Reduce(row.largest, FoldPair{Fold::kMax});
    T sum = 0;
    Sweep(team, row, held, [&](int64_t, T x) { sum += std::exp(x - row.largest); });
    sum = team.Reduce(sum, FoldPair{Fold::kSum});
    row.log_sum = std::log(sum);
    row.scale = 1 / sum;
    Sweep(team, row, held, [&](int64_t column, T x) {
      Store(args.output, args.dtype, row.index * args.classes + column, Result(row, column, x));
    });

    if (args.loss == nullptr) return;
    const T loss = team.Reduce(row.loss, FoldPair{Fold::kSum});
    if (exists && team.member() == 0) Store(args.loss, args.dtype, row.index, loss);
  }

  THAW_DEVICE static T At(const BroadcastMatrix& matrix, DType dtype, int64_t row, int64_t column) {
    return Load<T>(matrix.data, dtype, row * matrix.row_step + column * matrix.column_step);
  }

  THAW_DEVICE void Hold(const Team& team, const Row& row, DType dtype,
                        T (&held)[kHeldLogits]) const {
#pragma unroll
    for (int i = 0; i < kHeldLogits; ++i) {
      const int column = team.member() + i * team.size();
      held[i] = column < row.classes ? At(args.logits, dtype, row.index, column) : kNoLogit;
    }
  }

  // Calls `visit(column, logit)` for this thread's columns.
  template <typename Visit>
  THAW_DEVICE void Sweep(const Team& team, const Row& row, const T (&held)[kHeldLogits],
                         Visit visit) const {
    int64_t column = team.member();
#pragma unroll
    for (const T logit : held) {
      if (column < row.classes) visit(column, logit);
      column += team.size();
    }
#pragma unroll 1
    for (; column < row.classes; column += team.size()) {
      visit(column, At(args.logits, args.dtype, row.index, column));
    }
  }

  THAW_DEVICE T Result(Row& row, int64_t column, T logit) const {
    const T shifted = logit - row.largest;
    if (args.kind == Kind::kLog) return shifted - row.log_sum;
    const T probability = std::exp(shifted) * row.scale;
    const bool is_dense = args.kind == Kind::kDenseLoss;
    if (!is_dense && column != row.label) return probability;
    const T weight = is_dense ? At(args.labels, args.dtype, row.index, column) : 1;
    row.loss -= weight * (shifted - row.log_sum);
    return probability - weight;
  }

  SoftmaxArgs args;
  int team_size;
};

void RunSoftmax(const SoftmaxArgs& args, Queue& queue) {
  const int team = Team::SizeForRow(args.classes, kHeldLogits);
  ForComputeType<kWideFloats>(args.dtype, queue, [&]<typename T>() {
    queue.ForBlocks(Team::GridFor(args.rows, team), SoftmaxRows<T>{args, team});
  });
}

}  // namespace

void AddSoftmaxRoutines(RoutineTable& table) { table.Add(RunSoftmax); }

}  // namespace thaw::impl::gpu
