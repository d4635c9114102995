#ifndef THAW_KERNELS_CHECKPOINT_OPS_H_
#define THAW_KERNELS_CHECKPOINT_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterCheckpointOps(Registry& registry);

void RegisterFileOps(Registry& registry);
void RegisterRestoreOps(Registry& registry);
void RegisterSaveOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CHECKPOINT_OPS_H_
