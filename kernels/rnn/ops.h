#ifndef THAW_KERNELS_RNN_OPS_H_
#define THAW_KERNELS_RNN_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterRnnOps(Registry& registry);

// Its parts.
void RegisterGruOps(Registry& registry);
void RegisterLstmStepOps(Registry& registry);
void RegisterLstmSequenceOps(Registry& registry);
void RegisterLstmBackwardOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RNN_OPS_H_
