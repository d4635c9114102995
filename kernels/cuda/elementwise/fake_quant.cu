// Compiled without fused multiply-adds, which would move values that lie on a tie.
#include "kernels/cuda/elementwise/fake_quant_args.h"
#include "kernels/cuda/elementwise/family.h"
#include "kernels/cuda/launch/device_code.h"

namespace thaw::impl::gpu {

namespace {

THAW_DEVICE NudgedGrid GridAt(const Grids& grids, int64_t i) {
  if (grids.mins == nullptr) return {grids.min, grids.max, grids.codes};
  const int64_t channel = grids.channels == 1 ? 0 : i % grids.channels;
  return {grids.mins[channel], grids.maxes[channel], grids.codes};
}

struct SnapElement {
  THAW_DEVICE void operator()(int64_t i) const {
    args.snapped[i] = GridAt(args.grids, i).Nearest(args.grids.values[i], args.scaling);
  }
  SnapToGridsArgs args;
};

void SnapToGrids(const SnapToGridsArgs& args, Queue& queue) {
  queue.ForEach(args.grids.count, SnapElement{args});
}

struct SnapElementBackward {
  THAW_DEVICE void operator()(int64_t i) const {
    const NudgedGrid grid = GridAt(args.grids, i);
    const float gradient = args.gradients[i];
    const bool is_below = grid.IsBelow(args.grids.values[i]);
    const bool is_above = !is_below && grid.IsAbove(args.grids.values[i]);
    args.inside[i] = is_below || is_above ? 0 : gradient;
    if (args.outside == nullptr) return;
    args.outside[i] = is_below ? gradient : 0;
    args.outside[args.grids.count + i] = is_above ? gradient : 0;
  }
  SnapToGridsBackwardArgs args;
};

void SnapToGridsBackward(const SnapToGridsBackwardArgs& args, Queue& queue) {
  queue.ForEach(args.grids.count, SnapElementBackward{args});
}

}  // namespace

void AddFakeQuantRoutines(RoutineTable& table) {
  table.Add(SnapToGrids);
  table.Add(SnapToGridsBackward);
}

}  // namespace thaw::impl::gpu
