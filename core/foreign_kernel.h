// How the runtime tells a kernel that is not thaw's own.
#ifndef THAW_CORE_FOREIGN_KERNEL_H_
#define THAW_CORE_FOREIGN_KERNEL_H_

#include "core/kernel.h"

namespace thaw::impl {

class ForeignKernel : public Kernel {
 public:
  // Whether a recording of one run may stand for the next; see runtime/replay.h.
  virtual bool is_replayable() const = 0;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_FOREIGN_KERNEL_H_
