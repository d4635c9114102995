// Changing slices of a tensor in place, on any device. Repeated indices apply in order. Shapes,
// dtypes, indices and integer divisors are all checked before anything is written.
#ifndef THAW_KERNELS_ARRAY_SCATTER_H_
#define THAW_KERNELS_ARRAY_SCATTER_H_

#include <cstdint>

#include "core/tensor.h"
#include "kernels/array/index_check.h"

namespace thaw::impl {

// kUpdate takes any dtype. The others take numbers and bool, and kAdd also joins strings.
enum class ScatterMode : uint8_t { kUpdate, kAdd, kSub, kMul, kDiv, kMin, kMax };

// `target[indices[i], ...] op= updates[i, ...]`, for indices of any rank. `updates` may be a
// scalar.
Status ScatterRows(Tensor& target, const Tensor& indices, const Tensor& updates, ScatterMode mode);

// The same, where each vector along the last axis of `indices` picks a slice. Indices of rank 1
// pick rows.
Status ScatterAtNd(Tensor& target, const Tensor& indices, const Tensor& updates, ScatterMode mode,
                   BadIndices policy = BadIndices::kRefuse);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_SCATTER_H_
