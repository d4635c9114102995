#ifndef THAW_KERNELS_QUANTIZED_OPS_H_
#define THAW_KERNELS_QUANTIZED_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterQuantizedOps(Registry& registry);

// Its parts.
void RegisterFakeQuantOps(Registry& registry);
void RegisterQuantizeOps(Registry& registry);
void RegisterQuantizedLayerOps(Registry& registry);
void RegisterRequantizeOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_QUANTIZED_OPS_H_
