#ifndef THAW_KERNELS_AUTODIFF_SUMS_H_
#define THAW_KERNELS_AUTODIFF_SUMS_H_

#include "core/shape.h"
#include "core/status.h"

namespace thaw::impl {

// For each axis of `broadcast`, 1 where a tensor of `shape` was repeated along it, and otherwise 0.
StatusOr<Shape> BroadcastAxes(const Shape& shape, const Shape& broadcast);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_AUTODIFF_SUMS_H_
