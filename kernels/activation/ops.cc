#include "kernels/activation/ops.h"

namespace thaw::impl {

void RegisterActivationOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
