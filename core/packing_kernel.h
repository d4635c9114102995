// How a kernel tells a memory forecast about the weights that it packs.
#ifndef THAW_CORE_PACKING_KERNEL_H_
#define THAW_CORE_PACKING_KERNEL_H_

#include <cstdint>

#include "core/kernel.h"

namespace thaw::impl {

struct PackedWeights {
  int input = -1;     // The one that Prepare packs and releases where it is constant; or none.
  int64_t bytes = 0;  // Of all the forms that the kernel then keeps.
  int64_t spared_scratch = 0;  // What a constant needs no room for, where that is over `bytes`.
};

// A second base of such a kernel.
class PackingKernel {
 public:
  // The kernel has been prepared with no constant. The inputs have shapes, but no elements.
  virtual PackedWeights ForecastPacking(const KernelContext& context) const = 0;

 protected:
  ~PackingKernel() = default;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_PACKING_KERNEL_H_
