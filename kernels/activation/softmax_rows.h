// Softmax for both of kWideFloats: kernels/simd has the float32 overloads.
#ifndef THAW_KERNELS_ACTIVATION_SOFTMAX_ROWS_H_
#define THAW_KERNELS_ACTIVATION_SOFTMAX_ROWS_H_

#include <cstdint>

#include "core/gradient.h"
#include "kernels/simd/softmax.h"  // IWYU pragma: export

namespace thaw::impl {

void SoftmaxRows(const double* x, int64_t rows, int64_t length, double* y);
void LogSoftmaxRows(const double* x, int64_t rows, int64_t length, double* y);

// The gradient of the logits, from their softmax and its gradient.
Term ThroughSoftmax(Term y, Term dy);

// Roughly what one row takes.
template <typename T>
double SoftmaxCycles(int64_t length) {
  return 60 + (sizeof(T) == sizeof(float) ? 1.5 : 40) * static_cast<double>(length);
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ACTIVATION_SOFTMAX_ROWS_H_
