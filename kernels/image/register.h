// One function for each file of ops in this folder.
#ifndef THAW_KERNELS_IMAGE_REGISTER_H_
#define THAW_KERNELS_IMAGE_REGISTER_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterImageColorOps(Registry& registry);
void RegisterImageCropOps(Registry& registry);
void RegisterImageDecodeOps(Registry& registry);
void RegisterImageResizeOps(Registry& registry);
void RegisterImageSuppressionOps(Registry& registry);
void RegisterImageTransformOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_IMAGE_REGISTER_H_
