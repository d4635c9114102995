#include "kernels/ctc/ops.h"

namespace thaw::impl {

void RegisterCtcOps(Registry& registry) {
  RegisterCtcDecoderOps(registry);
  RegisterCtcLossOps(registry);
  RegisterEditDistanceOp(registry);
  RegisterGatherTreeOp(registry);
}

}  // namespace thaw::impl
