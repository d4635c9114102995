#ifndef THAW_KERNELS_SPARSE_OPS_H_
#define THAW_KERNELS_SPARSE_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterSparseOps(Registry& registry);

// One for each file of the family.
void RegisterSparseArithmetic(Registry& registry);
void RegisterSparseFillEmptyRows(Registry& registry);
void RegisterSparseRearranging(Registry& registry);
void RegisterSparseToDense(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SPARSE_OPS_H_
