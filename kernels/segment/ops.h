#ifndef THAW_KERNELS_SEGMENT_OPS_H_
#define THAW_KERNELS_SEGMENT_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterSegmentOps(Registry& registry);

// One for each file of the family.
void RegisterBincount(Registry& registry);
void RegisterSegmentReductions(Registry& registry);
void RegisterSparseSegments(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SEGMENT_OPS_H_
