#include "kernels/product/ops.h"

namespace thaw::impl {

void RegisterProductOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
