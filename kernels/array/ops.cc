#include "kernels/array/ops.h"

namespace thaw::impl {

void RegisterArrayOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
