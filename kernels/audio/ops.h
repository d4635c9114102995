#ifndef THAW_KERNELS_AUDIO_OPS_H_
#define THAW_KERNELS_AUDIO_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterAudioOps(Registry& registry);

void RegisterWavOps(Registry& registry);
void RegisterSpeechFeatureOps(Registry& registry);
void RegisterFftOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_AUDIO_OPS_H_
