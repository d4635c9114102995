#include "kernels/cuda/segment/fold_segments.h"

#include "kernels/cuda/reduce/reduce.h"

namespace thaw::impl::gpu {

IdList ListOfIds(Gpu& gpu, const Tensor& ids, int64_t limit) {
  return {gpu.In(ids), ids.dtype(), limit};
}

SortedPairs ListSortedSteps(Gpu& gpu, ListStepsArgs args) {
  SortedPairs steps{gpu.Allocate(DType::kInt64, {args.count}),
                    gpu.Allocate(DType::kInt64, {args.count})};
  args.listed_targets = gpu.Out<int64_t>(steps.keys);
  args.listed_sources = gpu.Out<int64_t>(steps.values);
  gpu.Launch(args);
  if (args.order == ListStepsArgs::Order::kSorted) return steps;
  return StableSort(gpu, steps.keys, KeyBitsFor(args.targets.limit), steps.values);
}

void FoldSegments(Gpu& gpu, FoldSegmentsArgs how, const Tensor& data, const SortedPairs& steps,
                  int64_t segments, Tensor& output) {
  if (output.size() == 0) return;
  const Tensor parts = AsRealParts(output);
  how.dtype = parts.dtype();
  how.data = gpu.In(data);
  how.width = parts.size() / segments;
  how.steps = steps.keys.size();
  how.targets = gpu.In<int64_t>(steps.keys);
  how.sources = gpu.In<int64_t>(steps.values);
  how.segments = segments;
  Tensor starts = gpu.Allocate(DType::kInt64, {segments + 1});
  Tensor partials =
      gpu.Allocate(AccumulatorType(how.dtype), {how.steps / ((1 << kFanOutBits) - 1), how.width});
  how.starts = gpu.Out<int64_t>(starts);
  how.partials = gpu.Out(partials);
  how.output = gpu.Out(output);
  gpu.Launch(how);
}

HiddenBytes SortedStepsScratch(const OpCall& /*call*/, std::span<const Shape> inputs,
                               int /*threads*/) {
  return {.scratch = kSortBytesPerKey * inputs[1].num_elements(), .is_estimate = true};
}

}  // namespace thaw::impl::gpu
