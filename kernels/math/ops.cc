#include "kernels/math/ops.h"

namespace thaw::impl {

void RegisterMathOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
