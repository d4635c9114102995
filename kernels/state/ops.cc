#include "kernels/state/ops.h"

namespace thaw::impl {

void RegisterStateOps(Registry& registry) {
  RegisterAssignOps(registry);
  RegisterVariableOps(registry);
  RegisterVariableSliceOps(registry);
}

}  // namespace thaw::impl
