// Elementwise work on tensors in a GPU's memory, for kernels to build on. Each function queues
// its work and returns. A result may be written over an input that has as many elements.
#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_ARITHMETIC_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_ARITHMETIC_H_

#include <span>

#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/elementwise/functions.h"  // IWYU pragma: export

namespace thaw::impl::gpu {

// As Convert on the CPU. It is `x` itself where that has the dtype already.
Tensor Cast(Gpu& gpu, const Tensor& x, DType dtype);
// The lowest `dropped_bits` of a float32's or float64's mantissa are cleared first.
void CastInto(Gpu& gpu, const Tensor& x, Tensor& y, int dropped_bits = 0);

// `y` has the dtype of `x`, or bool for a test.
void MapInto(Gpu& gpu, Unary function, const Tensor& x, Tensor& y, float parameter = 0);
// `z` has the shape that `x` and `y` broadcast to, and their dtype, or bool for a comparison.
// Only kAdd and kSub take complex numbers.
void MapInto(Gpu& gpu, Binary function, const Tensor& x, const Tensor& y, Tensor& z,
             float parameter = 0);

// `terms` are one or more tensors with the dtype and size of `sum`. They are added in order.
void AddAllInto(Gpu& gpu, std::span<const Tensor* const> terms, Tensor& sum);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_ARITHMETIC_H_
