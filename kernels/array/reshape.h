// The rule of Reshape, for the other ops that follow it.
#ifndef THAW_KERNELS_ARRAY_RESHAPE_H_
#define THAW_KERNELS_ARRAY_RESHAPE_H_

#include "core/shape.h"

namespace thaw::impl {

// Replaces a size of -1 with whatever makes the two shapes hold as many elements.
Status CompleteSizes(const Shape& input, Shape& sizes);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_RESHAPE_H_
