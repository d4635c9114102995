// Describes broadcasting to device code.
#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_WALK_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_WALK_H_

#include <functional>
#include <initializer_list>

#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/elementwise/map_args.h"

namespace thaw::impl::gpu {

// Covers `output` with calls of `launch`: one, unless it is huge or broadcasts along many axes.
void ForEachWalk(Gpu& gpu, std::initializer_list<const Tensor*> inputs, Tensor& output,
                 const std::function<void(const Walk&)>& launch);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_WALK_H_
