#include "kernels/audio/ops.h"

namespace thaw::impl {

void RegisterAudioOps(Registry& registry) {
  RegisterWavOps(registry);
  RegisterSpeechFeatureOps(registry);
  RegisterFftOps(registry);
}

}  // namespace thaw::impl
