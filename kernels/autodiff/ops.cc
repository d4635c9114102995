#include "kernels/autodiff/ops.h"

namespace thaw::impl {

void RegisterAutodiffOps(Registry& registry) {
  RegisterGradientSums(registry);
  RegisterItemGradients(registry);
  RegisterRowGradients(registry);
  RegisterTapeOps(registry);
}

}  // namespace thaw::impl
