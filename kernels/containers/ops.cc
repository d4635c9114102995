#include "kernels/containers/ops.h"

namespace thaw::impl {

void RegisterContainerOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
