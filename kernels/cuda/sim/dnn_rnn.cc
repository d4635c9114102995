// The stand-ins for cuDNN's recurrent calls.
#include "kernels/cuda/sim/dnn.h"

namespace thaw::impl::gpu::sim {

void InstallRnnCalls([[maybe_unused]] DnnApi& api) { THAW_DNN_RNN_CALLS(THAW_STAND_IN) }

}  // namespace thaw::impl::gpu::sim
