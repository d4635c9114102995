// The CTC loss in three kernels, of which only the middle one goes frame after frame. As on the CPU
// it computes in double: over a thousand frames, logarithms in float keep only three decimals.
#include <cmath>

#include "kernels/ctc/alignment.h"
#include "kernels/cuda/ctc/family.h"
#include "kernels/cuda/ctc/loss_args.h"
#include "kernels/cuda/reduce/fold.h"
#include "kernels/cuda/reduce/team.h"

namespace thaw::impl::gpu {
namespace {

// What the three kernels share. A `row` is a frame of a sequence: time * batch + sequence.
struct CtcView {
  THAW_DEVICE double Logit(int64_t row, int64_t label) const {
    const int64_t i = row * args.classes + label;
    return args.dtype == DType::kFloat ? static_cast<const float*>(args.logits)[i]
                                       : static_cast<const double*>(args.logits)[i];
  }

  THAW_DEVICE double LogProbability(int64_t row, int64_t label) const {
    return Logit(row, label) - args.log_sums[row];
  }

  THAW_DEVICE void Write(void* output, int64_t i, double value) const {
    if (args.dtype == DType::kFloat) {
      static_cast<float*>(output)[i] = static_cast<float>(value);
    } else {
      static_cast<double*>(output)[i] = value;
    }
  }

  THAW_DEVICE bool IsScored(int64_t row) const {
    return row < args.frames * args.batch &&
           row / args.batch < args.sequences[row % args.batch].frames;
  }

  CtcLossArgs args;
};

// A team for each row. The gradient starts as the softmax.
struct NormalizeFrames : CtcView {
  THAW_DEVICE void operator()(const Block& block) const {
    const Team team(block, team_size);
    const int64_t row = team.item();
    const int64_t scored = IsScored(row) ? args.classes : 0;
    double largest = kLogZero;
    for (int64_t c = team.member(); c < scored; c += team.size()) {
      largest = std::fmax(largest, Logit(row, c));
    }
    largest = team.Reduce(largest, FoldPair{Fold::kMax});
    double sum = 0;
#pragma unroll 1
    for (int64_t c = team.member(); c < scored; c += team.size()) {
      sum += std::exp(Logit(row, c) - largest);
    }
    const double log_sum = largest + std::log(team.Reduce(sum, FoldPair{Fold::kSum}));
    if (row >= args.frames * args.batch) return;
    if (team.member() == 0) args.log_sums[row] = log_sum;
#pragma unroll 1
    for (int64_t c = team.member(); c < args.classes; c += team.size()) {
      Write(args.gradient, row * args.classes + c,
            scored > 0 ? std::exp(Logit(row, c) - log_sum) : 0);
    }
  }

  int team_size;
};

// A block for each sequence, and a thread for each state. The forward sweep writes the scores. The
// backward one replaces each by the share of all alignments that pass through it.
struct SweepLattice : CtcView {
  THAW_DEVICE void operator()(const Block& block) const {
    const CtcSequence sequence = args.sequences[block.index()];
    if (sequence.frames == 0) {
      if (block.thread() == 0) Write(args.loss, block.index(), 0);
      return;
    }
    const AlignmentStates states{args.labels + sequence.first_label, sequence.label_count,
                                 args.blank, args.merge_repeated};
    const int64_t count = states.size();
    double* scores = args.scores + sequence.first_score;
    const double* earlier = nullptr;
    for (int64_t t = 0; t < sequence.frames; ++t) {
      const int64_t row = t * args.batch + block.index();
#pragma unroll 1
      for (int64_t s = block.thread(); s < count; s += block.threads()) {
        const double emitted = LogProbability(row, states.ClassOf(s));
        scores[t * count + s] = states.Reach(earlier, s) + emitted;
      }
      earlier = scores + t * count;
      block.Sync();
    }
    const double total = states.Total(earlier);
    if (block.thread() == 0) Write(args.loss, block.index(), -total);
    block.Sync();  // Every thread has read the last frame's scores.

    const double* later = nullptr;
    for (int64_t t = sequence.frames - 1; t >= 0; --t) {
      const int64_t row = t * args.batch + block.index();
      double* current = scores + (sequence.frames + t % 2) * count;
#pragma unroll 1
      for (int64_t s = block.thread(); s < count; s += block.threads()) {
        const double emitted = LogProbability(row, states.ClassOf(s));
        double& score = scores[t * count + s];
        const double reached = score;
        const double rest = states.Rest(later, s);
        current[s] = rest + emitted;
        score = total == kLogZero ? 0 : std::exp(reached + rest - total);
      }
      later = current;
      block.Sync();
    }
  }
};

// A warp for each row takes the states' shares off the gradient of their classes.
struct SubtractShares : CtcView {
  THAW_DEVICE void operator()(const Block& block) const {
    const Team warp(block, kWarpTeam);
    const int64_t row = warp.item();
    if (!IsScored(row)) return;  // The whole warp, which never waits for the block.
    const CtcSequence sequence = args.sequences[row % args.batch];
    const double* shares =
        args.scores + sequence.first_score + row / args.batch * (2 * sequence.label_count + 1);
    const CtcRepeat* repeats = args.repeats + sequence.first_label;
    double of_blank = 0;
#pragma unroll 1
    for (int64_t i = warp.member(); i <= sequence.label_count; i += kWarpSize) {
      of_blank += shares[2 * i];
      if (i == sequence.label_count || repeats[i].is_first == 0) continue;
      double share = shares[2 * i + 1];
      for (int64_t same = i; repeats[same].distance_to_next != 0;) {
        same += repeats[same].distance_to_next;
        share += shares[2 * same + 1];
      }
      Subtract(row, args.labels[sequence.first_label + i], share);
    }
    of_blank = warp.Reduce(of_blank, FoldPair{Fold::kSum});
    if (warp.member() == 0) Subtract(row, args.blank, of_blank);
  }

  // The probability is found again, as the two nearly cancel once a model is trained.
  THAW_DEVICE void Subtract(int64_t row, int64_t label, double share) const {
    Write(args.gradient, row * args.classes + label, std::exp(LogProbability(row, label)) - share);
  }
};

void FindCtcLoss(const CtcLossArgs& args, Queue& queue) {
  const int64_t rows = args.frames * args.batch;
  const int team = Team::SizeForRow(args.classes, 8);
  queue.ForBlocks(Team::GridFor(rows, team), NormalizeFrames{{args}, team});
  const int64_t warps = CountParts(2 * args.most_labels + 1, kWarpSize);
  const auto threads = static_cast<int>(std::min<int64_t>(warps * kWarpSize, kMostThreads));
  queue.ForBlocks({args.batch, threads}, SweepLattice{{args}});
  queue.ForBlocks(Team::GridFor(rows, kWarpTeam), SubtractShares{{args}});
}

}  // namespace

void AddCtcRoutines(RoutineTable& table) { table.Add(FindCtcLoss); }

}  // namespace thaw::impl::gpu
