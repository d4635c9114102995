#include "kernels/array/ops.h"

#include "kernels/array/register.h"

namespace thaw::impl {

void RegisterArrayOps(Registry& registry) {
  RegisterArrayGatherOps(registry);
  RegisterArrayScatterOps(registry);
  RegisterArraySliceOps(registry);
  RegisterArrayTransposeOps(registry);
}

}  // namespace thaw::impl
