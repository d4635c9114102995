// The best elements of each row. Of equals, the earlier wins.
#include <cmath>

#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/reduce/fold.h"
#include "kernels/cuda/reduce/order_key.h"
#include "kernels/cuda/reduce/team.h"
#include "kernels/cuda/reduce/top_k_args.h"

namespace thaw::impl::gpu {
namespace {

// Lower is better.
THAW_DEVICE uint64_t LosingKey(const TopKArgs& args, int64_t position) {
  return ~OrderKey(args.input, args.dtype, position) & (kNanKey >> (64 - OrderKeyBits(args.dtype)));
}

THAW_DEVICE void WriteWinner(const TopKArgs& args, int64_t row, int64_t place, int64_t column) {
  CopyElement(args.input, row * args.columns + column, args.values, row * args.k + place,
              args.width);
  Store(args.indices, args.index_type, row * args.k + place, column);
}

// For short rows: an element's place is the number of those that beat it.
struct PlaceByCounting {
  THAW_DEVICE void operator()(int64_t position) const {
    const int64_t row = position / args.columns;
    const int64_t first = row * args.columns;
    const uint64_t key = LosingKey(args, position);
    int64_t place = 0;
#pragma unroll 1
    for (int64_t other = first; other < first + args.columns && place < args.k; ++other) {
      const uint64_t other_key = LosingKey(args, other);
      place += other_key < key || (other_key == key && other < position);
    }
    if (place < args.k) WriteWinner(args, row, place, position - first);
  }

  TopKArgs args;
};

// A block for each row. An element's standing is its key followed by its column, so no two are
// equal. Each sweep finds one more digit of the k-th standing from a histogram, until the digits
// so far tell the winners from the rest. Those are then put in order in shared memory.
struct SelectByDigits {
  using Standing = __uint128_t;
  static constexpr int kDigitBits = 8;
  static constexpr int kDigits = 1 << kDigitBits;

  struct alignas(Standing) Tally {
    int32_t histogram[kDigits];
    int32_t digit;  // That the k-th has.
    int32_t below;  // How many in the histogram have a lower one.
    int32_t winners;
  };

  THAW_DEVICE void operator()(const Block& block) const {
    Tally& tally = *SharedMemory<Tally>(block);
    if (block.thread() == 0) tally.winners = 0;
    Standing prefix = 0;
    int shift = OrderKeyBits(args.dtype) + column_bits;
    for (auto wanted = static_cast<int32_t>(args.k); wanted > 0;) {
      shift -= kDigitBits;
      CountDigits(block, prefix, shift, tally);
      if (WarpOf(block) == 0) FindDigit(block, wanted, tally);
      block.Sync();
      prefix = prefix << kDigitBits | tally.digit;
      wanted -= tally.below;
      if (wanted == tally.histogram[tally.digit]) wanted = 0;  // All with this prefix are in.
      block.Sync();
    }
    auto* winners = reinterpret_cast<Standing*>(&tally + 1);
    for (int64_t column = block.thread(); column < args.columns; column += block.threads()) {
      const Standing standing = StandingOf(block, column);
      if (standing >> shift <= prefix) winners[AtomicAdd(&tally.winners, 1)] = standing;
    }
    block.Sync();
    for (int i = block.thread(); i < args.k; i += block.threads()) {
      const Standing own = winners[i];
      int place = 0;
      for (int other = 0; other < args.k; ++other) place += winners[other] < own;
      WriteWinner(args, block.index(), place, own & ((uint64_t{1} << column_bits) - 1));
    }
  }

  THAW_DEVICE Standing StandingOf(const Block& block, int64_t column) const {
    return Standing{LosingKey(args, block.index() * args.columns + column)} << column_bits | column;
  }

  THAW_DEVICE void CountDigits(const Block& block, Standing prefix, int shift, Tally& tally) const {
    for (int i = block.thread(); i < kDigits; i += block.threads()) tally.histogram[i] = 0;
    block.Sync();
    for (int64_t column = block.thread(); column < args.columns; column += block.threads()) {
      const Standing leading = StandingOf(block, column) >> shift;
      if (leading >> kDigitBits == prefix) AtomicAdd(&tally.histogram[leading & (kDigits - 1)], 1);
    }
    block.Sync();
  }

  THAW_DEVICE static void FindDigit(const Block& block, int32_t wanted, Tally& tally) {
    constexpr int kShare = kDigits / kWarpSize;
    const int first = LaneOf(block) * kShare;
    int32_t own = 0;
    for (int digit = first; digit < first + kShare; ++digit) own += tally.histogram[digit];
    int32_t below = Team(block, kWarpSize).Scan(own, FoldPair{Fold::kSum}) - own;
    if (wanted <= below || wanted > below + own) return;
    int digit = first;
    while (below + tally.histogram[digit] < wanted) below += tally.histogram[digit++];
    tally.digit = digit;
    tally.below = below;
  }

  TopKArgs args;
  int column_bits;  // Whole digits.
};

void SelectTopK(const TopKArgs& args, Queue& queue) {
  constexpr int64_t kLongestCountedRow = 64;
  if (args.columns <= kLongestCountedRow) {
    return queue.ForEach(args.rows * args.columns, PlaceByCounting{args});
  }
  using Select = SelectByDigits;
  const int digits =
      CountParts(std::bit_width(static_cast<uint64_t>(args.columns - 1)), Select::kDigitBits);
  queue.ForBlocks({args.rows, std::max(kWarpSize, TeamSizeFor(args.columns, 4, kMostThreads)),
                   sizeof(Select::Tally) + args.k * sizeof(Select::Standing)},
                  Select{args, digits * Select::kDigitBits});
}

struct WriteLosingKey {
  THAW_DEVICE void operator()(int64_t i) const { args.keys[i] = LosingKey(args.top, i); }
  TopKKeysArgs args;
};

void TopKKeys(const TopKKeysArgs& args, Queue& queue) {
  queue.ForEach(args.top.rows * args.top.columns, WriteLosingKey{args});
}

struct WriteRowOfPosition {
  THAW_DEVICE void operator()(int64_t i) const { args.rows[i] = args.positions[i] / args.columns; }
  RowsOfPositionsArgs args;
};

void RowsOfPositions(const RowsOfPositionsArgs& args, Queue& queue) {
  queue.ForEach(args.count, WriteRowOfPosition{args});
}

struct TakeSortedElement {
  THAW_DEVICE void operator()(int64_t i) const {
    const int64_t row = i / args.top.k;
    const int64_t place = i - row * args.top.k;
    const int64_t first = row * args.top.columns;
    WriteWinner(args.top, row, place, args.positions[first + place] - first);
  }
  TakeSortedArgs args;
};

void TakeSorted(const TakeSortedArgs& args, Queue& queue) {
  queue.ForEach(args.top.rows * args.top.k, TakeSortedElement{args});
}

// Ties with the k-th score count as in. A row with a score that is not finite has no ranking.
struct RankTargets {
  THAW_DEVICE void operator()(const Block& block) const {
    const Team team(block, team_size);
    const int64_t row = team.item();
    const int64_t target =
        row < args.rows ? Load<int64_t>(args.targets, args.target_type, row) : -1;
    const int64_t classes = target >= 0 && target < args.classes ? args.classes : 0;
    int64_t better = 0;
    int64_t finite = 0;
    for (int64_t column = team.member(); column < classes; column += team.size()) {
      const float* scores = args.scores + row * classes;
      better += scores[column] > scores[target];
      finite += std::isfinite(scores[column]);
    }
    better = team.Reduce(better, FoldPair{Fold::kSum});
    finite = team.Reduce(finite, FoldPair{Fold::kSum});
    if (row < args.rows && team.member() == 0) {
      args.is_in[row] = classes > 0 && finite == classes && better < args.k;
    }
  }

  InTopKArgs args;
  int team_size;
};

void FindInTopK(const InTopKArgs& args, Queue& queue) {
  const int team = Team::SizeForRow(args.classes, 8);
  queue.ForBlocks(Team::GridFor(args.rows, team), RankTargets{args, team});
}

}  // namespace

void AddTopKRoutines(RoutineTable& table) {
  table.Add(SelectTopK);
  table.Add(TopKKeys);
  table.Add(RowsOfPositions);
  table.Add(TakeSorted);
  table.Add(FindInTopK);
}

}  // namespace thaw::impl::gpu
