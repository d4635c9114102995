// Cumsum, Cumprod and CumulativeLogsumexp. CUB's scans of floats are not deterministic.
#include <algorithm>

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/reduce/reduce.h"
#include "kernels/cuda/reduce/scan_args.h"
#include "kernels/math/axis_split.h"

namespace thaw::impl::gpu {
namespace {

// Lines that are too few to fill a GPU are cut. The pieces' totals are then scanned in their turn,
// which tells each piece where to start.
void ScanLines(Gpu& gpu, ScanArgs args) {
  constexpr int64_t kThreadsThatFill = int64_t{1} << 18;
  constexpr int64_t kLeastSteps = 32;  // Fewer do not repay two more launches.
  Lines& lines = args.lines;
  const int64_t team = lines.inner == 1 ? kWarpTeam : 1;
  lines.Cut(std::min(kThreadsThatFill / team / lines.count(), lines.length / team / kLeastSteps));
  if (lines.pieces == 1) return gpu.Launch(args);

  Tensor totals = gpu.Allocate(AccumulatorType(args.dtype), {lines.count(), lines.pieces});
  ScanArgs first = args;
  first.output = nullptr;
  first.totals = gpu.Out(totals);
  gpu.Launch(first);
  ScanLines(gpu, {.running = args.running,
                  .exclusive = true,
                  .lines = {lines.outer, lines.pieces, lines.inner},
                  .dtype = totals.dtype(),
                  .input = first.totals,
                  .output = first.totals});
  args.starts = first.totals;
  gpu.Launch(args);
}

template <Running kRunning>
Status Cumulate(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& x = context.input(0);
  THAW_ASSIGN_OR_RETURN(const AxisSplit split, AxisSplit::Of(x.shape(), context.input(1)));
  Tensor& y = context.AllocateOrReuse(0, x.shape(), {0});
  if (x.size() == 0) return OkStatus();
  const Tensor parts = AsRealParts(x);
  ScanLines(gpu, {.running = kRunning,
                  .exclusive = context.attrs().Bool("exclusive"),
                  .reverse = context.attrs().Bool("reverse"),
                  .lines = {split.outer, split.length, split.inner * (parts.size() / x.size())},
                  .dtype = parts.dtype(),
                  .input = gpu.In(parts),
                  .output = gpu.Out(y)});
  return OkStatus();
}

}  // namespace

void RegisterScanKernels(Registry& registry) {
  GpuOp(registry, "Cumsum").Only("T", kNumbers).OnHost("axis").Kernel(Cumulate<Running::kSum>);
  GpuOp(registry, "Cumprod").Only("T", kReals).OnHost("axis").Kernel(Cumulate<Running::kProd>);
  GpuOp(registry, "CumulativeLogsumexp").OnHost("axis").Kernel(Cumulate<Running::kLogSumExp>);
}

}  // namespace thaw::impl::gpu
