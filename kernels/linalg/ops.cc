#include "kernels/linalg/ops.h"

namespace thaw::impl {

void RegisterLinalgOps(Registry& registry) {
  RegisterOrthogonalOps(registry);
  RegisterSolveOps(registry);
}

}  // namespace thaw::impl
