// The work and the scratch memory of the recurrent cells, from the shapes of their inputs.
#ifndef THAW_KERNELS_RNN_COSTS_H_
#define THAW_KERNELS_RNN_COSTS_H_

#include <cstdint>
#include <span>

#include "kernels/rnn/cell_weights.h"

namespace thaw::impl {

// Enough for the product with the inputs to reach its full speed; more would only take memory.
inline constexpr int64_t kLstmRowsAhead = 512;

// For any LSTM or GRU op. It has no batch and no units where the shapes do not fit.
CellSizes ForecastCell(const OpCall& call, std::span<const Shape> inputs);
// Of the float copies of the inputs, where those are halves.
int64_t WidenedBytes(const OpCall& call, std::span<const Shape> inputs);

double LstmFlops(const OpCall& call, std::span<const Shape> inputs, std::span<const Shape> outputs);
double LstmBackwardFlops(const OpCall& call, std::span<const Shape> inputs,
                         std::span<const Shape> outputs);
// The backward op has the same products, transposed.
double GruFlops(const OpCall& call, std::span<const Shape> inputs, std::span<const Shape> outputs);

// On the CPU.
HiddenBytes LstmHiddenBytes(const OpCall& call, std::span<const Shape> inputs, int threads);
HiddenBytes LstmBackwardHiddenBytes(const OpCall& call, std::span<const Shape> inputs, int threads);
HiddenBytes GruHiddenBytes(const OpCall& call, std::span<const Shape> inputs, int threads);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RNN_COSTS_H_
