#ifndef THAW_KERNELS_RAGGED_OPS_H_
#define THAW_KERNELS_RAGGED_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterRaggedOps(Registry& registry);

// One for each file of the family.
void RegisterRaggedConversions(Registry& registry);
void RegisterRaggedGather(Registry& registry);
void RegisterRaggedRange(Registry& registry);
void RegisterRaggedVariants(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RAGGED_OPS_H_
