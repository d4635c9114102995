// The reserve space: what a forward op on the CPU records for its backward op.
#ifndef THAW_KERNELS_CUDNN_RNN_RESERVE_H_
#define THAW_KERNELS_CUDNN_RNN_RESERVE_H_

#include <array>
#include <cstdint>

#include "kernels/cudnn_rnn/call.h"

namespace thaw::impl {

// These are packed matrices. One that a network does not need has no columns.
struct CellRecord {
  Tensor gates;  // After their activations.
  Tensor inner;  // The recurrent term of a GRU's candidate, or h before its projection.
  Tensor old_h;
  Tensor old_c;
};

struct LayerRecord {
  std::array<CellRecord, 2> cells;  // By direction.
  Tensor output;                    // After dropout. The last layer's is not recorded.
  Tensor mask;                      // 1 where dropout kept the output, and 0 elsewhere.
};

// In elements.
int64_t ReserveSize(const RnnSetup& setup);
// Starts with a fingerprint of the call, by which the backward op knows that the rest is its own.
Tensor NewReserve(const RnnCall& call);
Status CheckReserve(const RnnCall& call, const Tensor& reserve);

// Views of `reserve`. Where the call is not training, new memory for what the forward op needs.
LayerRecord RecordOf(const RnnCall& call, const Tensor& reserve, int64_t layer);

// Multiplies a layer's output, or its gradient, by the mask and the scale of dropout.
template <typename T>
void ApplyDropout(const RnnCall& call, const Tensor& mask, Tensor& values) {
  const auto scale = static_cast<T>(call.dropout < 1 ? 1 / (1 - double{call.dropout}) : 0);
  const int64_t count = mask.size();
  const T* kept = mask.data<T>();
  T* value = values.data<T>();
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) value[i] *= kept[i] * scale;
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDNN_RNN_RESERVE_H_
