// What the cells do between their matrix products, in float. Matrices are [batch, units], except
// that those of gates have a block of `units` columns for each gate.
#ifndef THAW_KERNELS_CUDA_RNN_CELLS_ARGS_H_
#define THAW_KERNELS_CUDA_RNN_CELLS_ARGS_H_

#include <cstdint>

#include "kernels/simd/lstm_gates.h"

namespace thaw::impl::gpu {

struct LstmGatesArgs {
  LstmCell cell;
  int64_t batch;
  const float* gates;  // Without the bias.
  const float* bias;
  const float* old_state;
  LstmValues<float> values;
};

struct LstmGatesBackwardArgs {
  LstmCell cell;
  int64_t batch;
  LstmValues<const float> values;
  const float* old_state;
  const float* state_grad;
  const float* hidden_grad;
  const float* carried_hidden_grad;  // From the next step, or null.
  float* carried_state_grad;         // Comes from the next step, and goes to the one before.
  float* gate_grads;
  float* peephole_grads;  // [3, batch, units], added to. Null without peepholes.
};

struct GruGatesArgs {
  enum class Stage : uint8_t { kGates, kCandidate };

  Stage stage;
  int64_t batch;
  int64_t units;
  const float* old_hidden;
  const float* gates;
  const float* bias;  // Of that stage.
  float* reset;
  float* update;
  float* candidate;  // Comes to its stage as a sum without the bias.
  float* hidden;     // The first stage leaves reset * old_hidden here.
};

struct GruGatesBackwardArgs {
  GruGatesArgs::Stage stage;
  int64_t batch;
  int64_t units;
  const float* old_hidden;
  const float* reset;
  const float* update;
  const float* candidate;
  const float* hidden_grad;
  float* candidate_grad;
  float* gate_grads;
  float* old_hidden_grad;  // Comes to the gates' stage as the gradient of reset * old_hidden.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RNN_CELLS_ARGS_H_
