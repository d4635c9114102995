// One kernel's part in a dry run.
#ifndef THAW_RUNTIME_MEMORY_DRY_KERNEL_H_
#define THAW_RUNTIME_MEMORY_DRY_KERNEL_H_

#include "runtime/memory/dry_state.h"

namespace thaw::impl {

// Fills the instruction's outputs and charges its scratch memory. It really runs the kernel on
// small known values, and on phantoms where the kernel only moves data; otherwise it asks the op's
// shape function. The instruction's kernel must be a StandInKernel. May throw StatusError.
Status DryRunKernel(const Instruction& instruction, DryState& state);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_DRY_KERNEL_H_
