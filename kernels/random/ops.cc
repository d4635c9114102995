#include "kernels/random/ops.h"

namespace thaw::impl {

void RegisterRandomOps(Registry& registry) {
  RegisterCandidateSamplerOps(registry);
  RegisterDistributionOps(registry);
  RegisterMultinomialOps(registry);
  RegisterRandomKeyOps(registry);
  RegisterShuffleOps(registry);
}

}  // namespace thaw::impl
