// Host code that touches a simulated GPU's memory crashes, as it would with a real one.
// This only says why, on standard error, before the signal takes its usual course.
#ifndef THAW_KERNELS_CUDA_SIM_TOUCH_REPORT_H_
#define THAW_KERNELS_CUDA_SIM_TOUCH_REPORT_H_

#include <cstddef>

namespace thaw::impl::gpu::sim {

void WatchRange(const char* first, size_t bytes);
void UnwatchRange(const char* first);

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_TOUCH_REPORT_H_
