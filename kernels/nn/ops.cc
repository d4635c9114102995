#include "kernels/nn/ops.h"

namespace thaw::impl {

void RegisterNnOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
