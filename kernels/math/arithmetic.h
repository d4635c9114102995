// The arithmetic that other ops are built from.
#ifndef THAW_KERNELS_MATH_ARITHMETIC_H_
#define THAW_KERNELS_MATH_ARITHMETIC_H_

#include "kernels/math/elementwise.h"

namespace thaw::impl {

// Of numbers and quantized types.
BinaryFunction Addition();
// x times its conjugate, in the dtype of x.
UnaryFunction SquaredMagnitude();

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_ARITHMETIC_H_
