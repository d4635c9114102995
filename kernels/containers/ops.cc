#include "kernels/containers/ops.h"

namespace thaw::impl {

void RegisterContainerOps(Registry& registry) {
  RegisterDeferredItemOps(registry);
  RegisterOptionalOps(registry);
  RegisterStackOps(registry);
  RegisterTensorArrayOps(registry);
  RegisterTensorListItemOps(registry);
  RegisterTensorListTensorOps(registry);
}

}  // namespace thaw::impl
