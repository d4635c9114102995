#include "kernels/audio/ops.h"

namespace thaw::impl {

void RegisterAudioOps(Registry& /*registry*/) {}

}  // namespace thaw::impl
