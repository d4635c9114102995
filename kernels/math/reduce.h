// Reduces any set of axes with a pair of loops that know only matrices.
#ifndef THAW_KERNELS_MATH_REDUCE_H_
#define THAW_KERNELS_MATH_REDUCE_H_

#include "core/tensor.h"
#include "core/thread_pool.h"
#include "kernels/simd/reduction.h"

namespace thaw::impl {

// Both throw StatusError for a dtype that the reduction is not compiled for.
using ReductionFinder = ReductionLoops (*)(DType);
ReductionLoops SumLoops(DType dtype);      // For kComputeTypes.
ReductionLoops ProductLoops(DType dtype);  // Likewise.

// These are compiled for bool, kWideFloats and each integer, as their identities depend on it.
ReductionLoops MaxLoops(DType dtype);
ReductionLoops MinLoops(DType dtype);

// `reduced` has a flag for each axis of `x`, and `shape` as many elements as the other axes.
// The order of operations does not depend on the number of threads. The result may share
// the memory of `x` where nothing is reduced.
Tensor ReduceAxes(const ReductionLoops& loops, const Tensor& x, const Shape& reduced, Shape shape,
                  ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_REDUCE_H_
