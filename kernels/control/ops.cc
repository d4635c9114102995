#include "kernels/control/ops.h"

namespace thaw::impl {

void RegisterControlOps(Registry& registry) {
  RegisterPlumbingOps(registry);
  RegisterFlowOps(registry);
  RegisterPlannerOps(registry);
}

}  // namespace thaw::impl
