#include "kernels/checkpoint/ops.h"

namespace thaw::impl {

void RegisterCheckpointOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
