#include "kernels/sparse/ops.h"

namespace thaw::impl {

void RegisterSparseOps(Registry& registry) {
  RegisterSparseArithmetic(registry);
  RegisterSparseFillEmptyRows(registry);
  RegisterSparseRearranging(registry);
  RegisterSparseToDense(registry);
}

}  // namespace thaw::impl
