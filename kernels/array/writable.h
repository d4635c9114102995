#ifndef THAW_KERNELS_ARRAY_WRITABLE_H_
#define THAW_KERNELS_ARRAY_WRITABLE_H_

#include <utility>

#include "core/kernel.h"

namespace thaw::impl {

// Makes output 0 start as input 0, which is copied only where something else still needs it.
inline Tensor& WritableFirstInput(KernelContext& context) {
  const Tensor& input = context.input(0);
  Tensor& output = context.AllocateOrReuse(0, input.shape(), {0});
  if (output.data<void>() != input.data<void>()) CopyElements(input, 0, output, 0, input.size());
  return output;
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_WRITABLE_H_
