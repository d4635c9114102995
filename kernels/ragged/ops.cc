#include "kernels/ragged/ops.h"

namespace thaw::impl {

void RegisterRaggedOps(Registry& registry) {
  RegisterRaggedConversions(registry);
  RegisterRaggedGather(registry);
  RegisterRaggedRange(registry);
  RegisterRaggedVariants(registry);
}

}  // namespace thaw::impl
