#include "kernels/cuda/reduce/passes.h"

#include <algorithm>

namespace thaw::impl::gpu {
namespace {

// Fills the largest GPUs. It is not asked of the device, so that all round their sums alike.
constexpr int64_t kBlocksThatFill = 1024;
// A second launch costs about as much as a thread's reading this many elements.
constexpr int64_t kLeastPieceShare = 16;
constexpr int64_t kLongestWarpRow = 1024;

int ChooseTeam(const Lines& lines) {
  if (lines.inner == 1) {
    if (lines.length > kLongestWarpRow) return kBlockTeam;
    return std::max(2, TeamSizeFor(lines.length, kReduceBatch, kWarpTeam));
  }
  const int least_columns = TeamSizeFor(lines.inner, 1, kWarpTeam);
  return TeamSizeFor(lines.length, kReduceBatch, kBlockTeam / least_columns);
}

}  // namespace

ReducePass PlanPass(Gpu& gpu, Fold fold, const Tensor& input, const Lines& lines, bool may_cut) {
  ReducePass pass{lines, ChooseTeam(lines), fold, gpu.In(input), input.dtype()};
  if (may_cut) {
    const int64_t blocks = CountParts(lines.count(), pass.lines_per_block());
    const int64_t share = lines.length / pass.team;
    // A warp's row is too short to repay it.
    const bool is_short_row = lines.inner == 1 && pass.team < kBlockTeam;
    if (!is_short_row) pass.lines.Cut(std::min(kBlocksThatFill / blocks, share / kLeastPieceShare));
  }
  return pass;
}

}  // namespace thaw::impl::gpu
