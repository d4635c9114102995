#include "kernels/activation/ops.h"

namespace thaw::impl {

void RegisterActivationOps(Registry& registry) {
  RegisterBias(registry);
  RegisterLosses(registry);
  RegisterRectifiers(registry);
  RegisterSoftmax(registry);
}

}  // namespace thaw::impl
