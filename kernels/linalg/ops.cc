#include "kernels/linalg/ops.h"

namespace thaw::impl {

void RegisterLinalgOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
