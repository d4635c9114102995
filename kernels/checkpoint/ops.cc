#include "kernels/checkpoint/ops.h"

namespace thaw::impl {

void RegisterCheckpointOps(Registry& registry) {
  RegisterFileOps(registry);
  RegisterRestoreOps(registry);
  RegisterSaveOps(registry);
}

}  // namespace thaw::impl
