// The work and the memory of the CudnnRNN ops, as if every sequence had all the steps.
#ifndef THAW_KERNELS_CUDNN_RNN_COSTS_H_
#define THAW_KERNELS_CUDNN_RNN_COSTS_H_

#include <span>

#include "core/op_schema.h"

namespace thaw::impl {

double RnnForwardFlops(const OpCall& call, std::span<const Shape> inputs,
                       std::span<const Shape> outputs);
double RnnBackwardFlops(const OpCall& call, std::span<const Shape> inputs,
                        std::span<const Shape> outputs);

// On the CPU.
HiddenBytes RnnForwardHiddenBytes(const OpCall& call, std::span<const Shape> inputs, int threads);
HiddenBytes RnnBackwardHiddenBytes(const OpCall& call, std::span<const Shape> inputs, int threads);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDNN_RNN_COSTS_H_
