#ifndef THAW_KERNELS_IMAGE_OPS_H_
#define THAW_KERNELS_IMAGE_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterImageOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_IMAGE_OPS_H_
