#include "kernels/quantized/ops.h"

namespace thaw::impl {

void RegisterQuantizedOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
