#include "kernels/rnn/ops.h"

namespace thaw::impl {

void RegisterRnnOps(Registry& registry) {
  RegisterGruOps(registry);
  RegisterLstmStepOps(registry);
  RegisterLstmSequenceOps(registry);
  RegisterLstmBackwardOps(registry);
}

}  // namespace thaw::impl
