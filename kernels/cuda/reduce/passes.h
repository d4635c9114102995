#ifndef THAW_KERNELS_CUDA_REDUCE_PASSES_H_
#define THAW_KERNELS_CUDA_REDUCE_PASSES_H_

#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/reduce/reduce_args.h"

namespace thaw::impl::gpu {

// Chooses the teams for reducing the `lines` of `input`, and leaves the output to the caller. Where
// `may_cut`, lines that are too few to fill a GPU come in pieces, which need a second pass.
ReducePass PlanPass(Gpu& gpu, Fold fold, const Tensor& input, const Lines& lines, bool may_cut);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_PASSES_H_
