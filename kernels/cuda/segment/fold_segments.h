// The one path behind the segment ops: check the ids, sort the steps by segment, fold the rows.
#ifndef THAW_KERNELS_CUDA_SEGMENT_FOLD_SEGMENTS_H_
#define THAW_KERNELS_CUDA_SEGMENT_FOLD_SEGMENTS_H_

#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/reduce/sort_scan.h"
#include "kernels/cuda/segment/fold_segments_args.h"

namespace thaw::impl::gpu {

IdList ListOfIds(Gpu& gpu, const Tensor& ids, int64_t limit);

// Launches `args`, whose lists it allocates. Returns the targets, ascending, with their sources.
SortedPairs ListSortedSteps(Gpu& gpu, ListStepsArgs args);

// Fills `output`, which is `segments` rows. `how` needs only what comes before its dtype.
void FoldSegments(Gpu& gpu, FoldSegmentsArgs how, const Tensor& data, const SortedPairs& steps,
                  int64_t segments, Tensor& output);

// For an op whose input 1 has an id for each step.
HiddenBytes SortedStepsScratch(const OpCall& call, std::span<const Shape> inputs, int threads);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_SEGMENT_FOLD_SEGMENTS_H_
