#include "kernels/image/ops.h"

#include "kernels/image/register.h"

namespace thaw::impl {

void RegisterImageOps(Registry& registry) {
  RegisterImageColorOps(registry);
  RegisterImageCropOps(registry);
  RegisterImageDecodeOps(registry);
  RegisterImageResizeOps(registry);
  RegisterImageSuppressionOps(registry);
  RegisterImageTransformOps(registry);
}

}  // namespace thaw::impl
