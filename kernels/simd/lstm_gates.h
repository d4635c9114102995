// All that an LSTM cell does after its matrix product, in one pass over float32.
#ifndef THAW_KERNELS_SIMD_LSTM_GATES_H_
#define THAW_KERNELS_SIMD_LSTM_GATES_H_

#include <cstdint>

namespace thaw::impl {

// A row of gates is four blocks of `units` columns: input first, output last, and these between.
enum class GateOrder : uint8_t { kCandidateThenForget, kForgetThenCandidate };

struct LstmCell {
  int64_t candidate_column() const {
    return order == GateOrder::kCandidateThenForget ? units : 2 * units;
  }
  int64_t forget_column() const { return 3 * units - candidate_column(); }
  int64_t output_column() const { return 3 * units; }
  bool has_peepholes() const { return input_peephole != nullptr; }

  int64_t units = 0;
  GateOrder order = GateOrder::kCandidateThenForget;
  float forget_bias = 0;
  float clip = 0;  // Bounds the size of the state, where it is positive.
  // All three are null, or each has `units` weights with which its gate sees the state.
  const float* input_peephole = nullptr;
  const float* forget_peephole = nullptr;
  const float* output_peephole = nullptr;
};

// What one step computes for each unit. Training needs them all.
template <typename Float>
struct LstmValues {
  LstmValues operator+(int64_t n) const {
    return {input + n,     state + n,          forget + n, output + n,
            candidate + n, squashed_state + n, hidden + n};
  }

  Float* input;
  Float* state;
  Float* forget;
  Float* output;
  Float* candidate;
  Float* squashed_state;
  Float* hidden;
};

// Steps one row of a batch. `gates` has the bias added.
void ApplyLstmGates(const LstmCell& cell, const float* gates, const float* old_state,
                    const LstmValues<float>& values);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_LSTM_GATES_H_
