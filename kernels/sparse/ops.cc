#include "kernels/sparse/ops.h"

namespace thaw::impl {

void RegisterSparseOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
