#include "kernels/image/ops.h"

namespace thaw::impl {

void RegisterImageOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
