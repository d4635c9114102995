#include "kernels/random/ops.h"

namespace thaw::impl {

void RegisterRandomOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
