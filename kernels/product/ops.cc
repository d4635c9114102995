#include "kernels/product/ops.h"

namespace thaw::impl {

void RegisterProductOps(Registry& registry) {
  RegisterMatMulOps(registry);
  RegisterMatMulAheadOps(registry);
  RegisterMatMulLaterOps(registry);
  RegisterConv2DOps(registry);
  RegisterEinsumOp(registry);
}

}  // namespace thaw::impl
