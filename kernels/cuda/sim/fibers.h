// Runs block-level device code on the host, with a fiber for each thread.
#ifndef THAW_KERNELS_CUDA_SIM_FIBERS_H_
#define THAW_KERNELS_CUDA_SIM_FIBERS_H_

#include <functional>

#include "kernels/cuda/launch/queue.h"

namespace thaw::impl::gpu::sim {

// Each warp runs as far ahead of the others as its barriers allow, so that a missing one shows.
// Throws std::runtime_error where threads do not meet, or overrun their shared memory.
// Needs the simulator's lock.
void RunGrid(const Grid& grid, const std::function<void(const Block&)>& body);

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_FIBERS_H_
