#include "kernels/nn/ops.h"

namespace thaw::impl {

void RegisterNnOps(Registry& registry) {
  RegisterBatchNormOps(registry);
  RegisterOtherConvolutionOps(registry);
  RegisterLocalResponseOps(registry);
  RegisterPatchOps(registry);
  RegisterPoolOps(registry);
  RegisterPoolBackwardOps(registry);
  RegisterTopKOps(registry);
}

}  // namespace thaw::impl
