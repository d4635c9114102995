#include "kernels/rnn/ops.h"

namespace thaw::impl {

void RegisterRnnOps(Registry& registry) {
  RegisterGruOps(registry);
  RegisterLstmOps(registry);
  RegisterLstmBackwardOps(registry);
}

}  // namespace thaw::impl
