#include "kernels/state/ops.h"

namespace thaw::impl {

void RegisterStateOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
