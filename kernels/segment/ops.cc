#include "kernels/segment/ops.h"

namespace thaw::impl {

void RegisterSegmentOps(Registry& registry) {
  RegisterBincount(registry);
  RegisterSegmentReductions(registry);
  RegisterSparseSegments(registry);
}

}  // namespace thaw::impl
