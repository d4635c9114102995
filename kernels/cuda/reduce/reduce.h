// Sums and the like over any axes, for other GPU kernels as well as the reduction ops.
#ifndef THAW_KERNELS_CUDA_REDUCE_REDUCE_H_
#define THAW_KERNELS_CUDA_REDUCE_REDUCE_H_

#include "kernels/cuda/device/gpu.h"

namespace thaw::impl::gpu {

enum class Reduction : uint8_t {
  kSum,   // Also of complex numbers.
  kMean,  // Likewise.
  kProd,
  kMax,  // Also of bool. It keeps NaN.
  kMin,  // Likewise.
  // These are for floats only.
  kSumOfSquares,
  kHalfSumOfSquares,
  kNorm,
};

// The dtypes that device code can order by reading them as float, double or int64.
inline constexpr DTypeSet kOrderedReals = kReals - DType::kUint64;

// `reduced` has a flag for each axis of `x`, and `shape` as many elements as the other axes. The
// result has the dtype of `x`, and may share its memory where nothing is reduced. Halves are
// accumulated in float, and the order of operations depends on the shapes alone.
Tensor Reduce(Gpu& gpu, Reduction reduction, const Tensor& x, const Shape& reduced, Shape shape);

// The same over all the axes, to a scalar.
Tensor ReduceAll(Gpu& gpu, Reduction reduction, const Tensor& x);

// A view of a complex tensor with a last axis for the two parts. Any other tensor is itself.
Tensor AsRealParts(const Tensor& x);

// The dtype in which device code computes for `dtype`: float, double or int64.
DType AccumulatorType(DType dtype);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_REDUCE_H_
