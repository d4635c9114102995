// Running sums. Up to a warp scans each piece of a row by shuffles. Along columns a thread walks
// down each piece, beside the threads of the adjacent columns.
#include <cmath>

#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/reduce/fold.h"
#include "kernels/cuda/reduce/scan_args.h"
#include "kernels/cuda/reduce/team.h"

namespace thaw::impl::gpu {
namespace {

template <typename T>
struct RunningPair {
  THAW_DEVICE T Identity() const {
    if (running == Running::kLogSumExp) return IdentityOf<T>(Fold::kMax, kDTypeOf<T>);
    return running == Running::kProd ? 1 : 0;
  }

  THAW_DEVICE T operator()(T a, T b) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (running == Running::kLogSumExp) {
        if (a == b && std::isinf(a)) return a;  // Their difference would be NaN.
        return std::fmax(a, b) + std::log1p(std::exp(-std::fabs(a - b)));
      }
    }
    return FoldPair{running == Running::kProd ? Fold::kProd : Fold::kSum}(a, b);
  }

  Running running;
};

template <typename T>
struct ScanPieces {
  THAW_DEVICE void operator()(const Block& block) const {
    const Lines& lines = args.lines;
    const Team team(block, team_size);
    const RunningPair<T> combine{args.running};
    const int64_t item = team.item();
    const bool exists = item < lines.count() * lines.pieces;
    const int64_t piece = item / lines.inner;
    const int64_t start = piece / lines.pieces * lines.length * lines.inner + item % lines.inner;
    const int64_t begin = piece % lines.pieces * lines.piece_length;

    T carried = combine.Identity();
    if (exists && args.starts != nullptr) carried = static_cast<const T*>(args.starts)[item];
      // All the teams of a warp take as many steps, since they shuffle together.
#pragma unroll 1
    for (int64_t done = 0; done < lines.piece_length; done += team.size()) {
      const int64_t offset = done + team.member();
      const int64_t position = begin + offset;
      const bool is_inside = exists && offset < lines.piece_length && position < lines.length;
      const int64_t at =
          start + (args.reverse ? lines.length - 1 - position : position) * lines.inner;
      const T x = is_inside ? Load<T>(args.input, args.dtype, at) : combine.Identity();
      const T through = combine(carried, team.Scan(x, combine));
      const T before = args.exclusive ? team.From(team.member() - 1, through) : through;
      if (is_inside && args.output != nullptr) {
        Store(args.output, args.dtype, at, args.exclusive && team.member() == 0 ? carried : before);
      }
      carried = team.From(team.size() - 1, through);
    }
    if (exists && args.totals != nullptr && team.member() == 0) {
      static_cast<T*>(args.totals)[item] = carried;
    }
  }

  ScanArgs args;
  int team_size;
};

void RunScan(const ScanArgs& args, Queue& queue) {
  const Lines& lines = args.lines;
  const int team = lines.inner == 1 ? TeamSizeFor(lines.piece_length, 1, kWarpTeam) : 1;
  ForComputeType(args.dtype, queue, [&]<typename T>() {
    queue.ForBlocks(Team::GridFor(lines.count() * lines.pieces, team), ScanPieces<T>{args, team});
  });
}

}  // namespace

void AddScanRoutines(RoutineTable& table) { table.Add(RunScan); }

}  // namespace thaw::impl::gpu
