#ifndef THAW_KERNELS_CUDNN_RNN_OPS_H_
#define THAW_KERNELS_CUDNN_RNN_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterCudnnRnnOps(Registry& registry);

// Its parts.
void RegisterCudnnRnnBackwardOps(Registry& registry);
void RegisterCudnnRnnBufferOps(Registry& registry);
void RegisterCudnnRnnForwardOps(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDNN_RNN_OPS_H_
