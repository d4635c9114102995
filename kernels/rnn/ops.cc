#include "kernels/rnn/ops.h"

namespace thaw::impl {

void RegisterRnnOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
