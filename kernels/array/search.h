#ifndef THAW_KERNELS_ARRAY_SEARCH_H_
#define THAW_KERNELS_ARRAY_SEARCH_H_

#include "core/tensor.h"

namespace thaw::impl {

// The axis along which Unique compares slices. `axis` is null for the ops that take only a vector.
StatusOr<int> UniqueAxis(const Tensor* axis, int rank);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_SEARCH_H_
