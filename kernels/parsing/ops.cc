#include "kernels/parsing/ops.h"

namespace thaw::impl {

void RegisterParsingOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
