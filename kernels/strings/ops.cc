#include "kernels/strings/ops.h"

namespace thaw::impl {

void RegisterStringOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
