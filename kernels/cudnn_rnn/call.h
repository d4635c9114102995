// What the forward and the backward ops share: their first inputs, and the order of their steps.
#ifndef THAW_KERNELS_CUDNN_RNN_CALL_H_
#define THAW_KERNELS_CUDNN_RNN_CALL_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "kernels/cudnn_rnn/options.h"
#include "kernels/cudnn_rnn/packed_batch.h"

namespace thaw::impl {

inline constexpr std::string_view kRnnInputs = "input: T, input_h: T, input_c: T, params: T";
// V3 adds these.
inline constexpr std::string_view kRnnLengthsInput = ", sequence_lengths: int32";
inline constexpr std::string_view kRnnV3Attrs = "num_proj: int = 0; time_major: bool = true";

// The states of all the cells, or their gradients, as PackedBatch sorts them.
struct RnnStates {
  Tensor h;
  Tensor c;  // Has no columns except in an LSTM.
};

// One step of one direction, for some adjacent sequences.
struct RnnStep {
  int64_t direction = 0;
  int64_t sequence = 0;  // The first, in sorted order.
  int64_t row = 0;       // Its row in a packed matrix.
  int64_t count = 0;
};

// One run's checked sizes, for any device.
struct RnnSetup {
  enum Input { kInput, kInputH, kInputC, kParams, kLengths };
  // The inputs of a backward op that follow those.
  enum Result { kOutput, kOutputH, kOutputC, kDOutput, kDOutputH, kDOutputC, kReserve };

  static StatusOr<RnnSetup> Of(const KernelContext& context, const RnnOptions& options,
                               bool has_lengths);
  // As if every sequence had all the steps.
  static StatusOr<RnnSetup> Forecast(const OpCall& call, std::span<const Shape> inputs);

  // All but the reserve space. They start at input `first`.
  Status CheckResults(const KernelContext& context, int first) const;

  bool has_c() const { return layout.mode == RnnMode::kLstm; }
  int64_t gate_width() const { return layout.gates() * layout.units; }
  int64_t output_width() const { return layout.directions * layout.hidden(); }

  RnnLayout layout;
  PackedBatch batch;
  bool is_training = false;
  float dropout = 0;  // Zero where it has no effect.
};

// One run on the CPU.
struct RnnCall : RnnSetup {
  static StatusOr<RnnCall> Of(const KernelContext& context, const RnnOptions& options,
                              bool has_lengths);

  DType dtype() const { return params.dtype(); }
  // A matrix with a row for each real step.
  Tensor NewRows(int64_t width) const { return {dtype(), {batch.rows(), width}}; }

  // From inputs `h` and `h + 1`.
  RnnStates ReadStates(const KernelContext& context, int h) const;
  // To outputs 1 and 2.
  void WriteStates(const RnnStates& states, KernelContext& context) const;

  // Visits all the steps of a layer. Those of any one direction and sequence come in order, or
  // `in_reverse`; others may run at the same time.
  void ForEachStep(bool in_reverse, ThreadPool& pool,
                   absl::FunctionRef<void(const RnnStep&)> visit) const;

  Tensor input;  // Packed.
  const Tensor& params;
};

// The start of a row of a tensor whose rows run along its last axis.
template <typename T>
T* RowAt(Tensor& tensor, int64_t row) {
  return tensor.data<T>() + row * tensor.shape().back();
}
template <typename T>
const T* RowAt(const Tensor& tensor, int64_t row) {
  return tensor.data<T>() + row * tensor.shape().back();
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDNN_RNN_CALL_H_
