// Vectorised float32 softmax.
#ifndef THAW_KERNELS_SIMD_SOFTMAX_H_
#define THAW_KERNELS_SIMD_SOFTMAX_H_

#include <cstdint>

namespace thaw::impl {

// Each works on `rows` adjacent rows of `length` elements. `y` may be `x`.
void SoftmaxRows(const float* x, int64_t rows, int64_t length, float* y);
void LogSoftmaxRows(const float* x, int64_t rows, int64_t length, float* y);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_SOFTMAX_H_
