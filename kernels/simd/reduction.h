// Vectorised float32 reductions of a matrix.
#ifndef THAW_KERNELS_SIMD_REDUCTION_H_
#define THAW_KERNELS_SIMD_REDUCTION_H_

#include <cstdint>

namespace thaw::impl {

// One reduction of one dtype. The reduction of nothing is its identity.
struct ReductionLoops {
  // y[r] reduces the r-th of `rows` adjacent rows.
  void (*rows)(const void* x, int64_t rows, int64_t length, void* y) = nullptr;
  // y[c] reduces x[r * stride + c] over all r, for c < width.
  void (*columns)(const void* x, int64_t rows, int64_t stride, int64_t width, void* y) = nullptr;
};

// Max and Min keep NaN.
enum class TunedReduction : uint8_t { kSum, kMax, kMin };

// The loops for the best instruction set of this machine.
ReductionLoops FindTunedLoops(TunedReduction reduction);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_REDUCTION_H_
