#ifndef THAW_KERNELS_TABLES_OPS_H_
#define THAW_KERNELS_TABLES_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterTableOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_TABLES_OPS_H_
