#include "kernels/quantized/ops.h"

namespace thaw::impl {

void RegisterQuantizedOps(Registry& registry) {
  RegisterFakeQuantOps(registry);
  RegisterQuantizeOps(registry);
  RegisterQuantizedLayerOps(registry);
  RegisterRequantizeOps(registry);
}

}  // namespace thaw::impl
