// One step of a GRU, whose reset gate acts before the candidate's product:
//
//   r, u = sigmoid([x, h] w_ru + b_ru)     c = tanh([x, r h] w_c + b_c)     h' = u h + (1 - u) c
#ifndef THAW_KERNELS_RNN_GRU_H_
#define THAW_KERNELS_RNN_GRU_H_

#include "kernels/rnn/cell_weights.h"

namespace thaw::impl {

enum GruInput {
  kGruX,
  kGruHidden,
  kGateWeights,
  kCandidateWeights,
  kGateBias,
  kCandidateBias,
  // Only the backward op has these.
  kGruReset,
  kGruUpdate,
  kGruCandidate,
  kGruGradient,
};

// For the forward op or the backward op.
StatusOr<CellSizes> CheckGruInputs(const KernelContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RNN_GRU_H_
