// Frees containers that hold one another's handles, in a chain of any length.
#ifndef THAW_KERNELS_CONTAINERS_RELEASE_H_
#define THAW_KERNELS_CONTAINERS_RELEASE_H_

#include <span>

#include "core/tensor.h"

namespace thaw::impl {

// For a container's destructor. Where a handle is the last one to another container, what that
// one holds is freed by the outermost call, so the depth of the call stack stays bounded.
void Release(Tensor& tensor);
inline void ReleaseAll(std::span<Tensor> tensors) {
  for (Tensor& tensor : tensors) Release(tensor);
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTAINERS_RELEASE_H_
