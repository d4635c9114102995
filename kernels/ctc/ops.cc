#include "kernels/ctc/ops.h"

namespace thaw::impl {

void RegisterCtcOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
