#ifndef THAW_KERNELS_RANDOM_OPS_H_
#define THAW_KERNELS_RANDOM_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterRandomOps(Registry& registry);

void RegisterCandidateSamplerOps(Registry& registry);
void RegisterDistributionOps(Registry& registry);
void RegisterMultinomialOps(Registry& registry);
void RegisterRandomKeyOps(Registry& registry);
void RegisterShuffleOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RANDOM_OPS_H_
