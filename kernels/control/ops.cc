#include "kernels/control/ops.h"

namespace thaw::impl {

void RegisterControlOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
