#include "kernels/cudnn_rnn/ops.h"

namespace thaw::impl {

void RegisterCudnnRnnOps(Registry& registry) {
  RegisterCudnnRnnBackwardOps(registry);
  RegisterCudnnRnnBufferOps(registry);
  RegisterCudnnRnnForwardOps(registry);
}

}  // namespace thaw::impl
