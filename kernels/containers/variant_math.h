// Zeros and sums of the lists and optionals inside variant tensors, which gradient loops need.
#ifndef THAW_KERNELS_CONTAINERS_VARIANT_MATH_H_
#define THAW_KERNELS_CONTAINERS_VARIANT_MATH_H_

#include "core/tensor.h"

namespace thaw::impl {

// Zeros of the same dtype and shape, in the same memory. A list or an optional keeps its structure.
StatusOr<Tensor> NestedZerosLike(const Tensor& tensor);

// Adds numbers, or lists and optionals item by item, where an unset item counts as zero.
// Works in place on what nothing else can see. A sum goes to a device where either term is on one.
Status NestedAdd(Tensor& sum, const Tensor& addend);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTAINERS_VARIANT_MATH_H_
