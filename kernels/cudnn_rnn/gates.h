// What each kind of cell computes between its products, for one step of one sequence.
#ifndef THAW_KERNELS_CUDNN_RNN_GATES_H_
#define THAW_KERNELS_CUDNN_RNN_GATES_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/rnn_layout.h"
#include "kernels/simd/elementwise.h"

namespace thaw::impl {

// `gates` has a block of `units` for each gate. A forward step finds there the sums that go into
// the gates, and leaves their activations, from which a backward step works.
template <typename T>
class RnnGates {
 public:
  explicit RnnGates(const RnnLayout& layout) : mode_(layout.mode), units_(layout.units) {}

  // For ThreadPool::ParallelFor.
  double cycles() const {
    return (mode_ == RnnMode::kLstm || mode_ == RnnMode::kGru ? 6 : 2) * units_;
  }

  void AddTo(T* sums, const T* terms, int64_t count) const {
    if constexpr (std::is_same_v<T, float>) {
      add_(sums, terms, sums, count, Repeated::kNeither);
    } else {
      for (int64_t u = 0; u < count; ++u) sums[u] += terms[u];
    }
  }

  void StepLstm(T* gates, T* c, T* h) const {
    const auto [input, forget, candidate, output] = Split(gates);
    Sigmoid(input, input, 2 * units_);
    Tanh(candidate, candidate);
    Sigmoid(output, output, units_);
#pragma omp simd
    for (int64_t u = 0; u < units_; ++u) c[u] = forget[u] * c[u] + input[u] * candidate[u];
    Tanh(c, h);
#pragma omp simd
    for (int64_t u = 0; u < units_; ++u) h[u] *= output[u];
  }

  // Turns `d_c` into the gradient of the old c.
  void BackLstm(const T* gates, const T* old_c, const T* d_h, T* d_c, T* d_gates) const {
    const auto [input, forget, candidate, output] = Split(gates);
    const auto [d_input, d_forget, d_candidate, d_output] = Split(d_gates);
    T* squashed = d_output;  // Computing tanh(c) again costs less than storing it.
#pragma omp simd
    for (int64_t u = 0; u < units_; ++u)
      squashed[u] = forget[u] * old_c[u] + input[u] * candidate[u];
    Tanh(squashed, squashed);
#pragma omp simd
    for (int64_t u = 0; u < units_; ++u) {
      const T d_new_c = d_c[u] + d_h[u] * output[u] * TanhSlope(squashed[u]);
      d_output[u] = d_h[u] * squashed[u] * SigmoidSlope(output[u]);
      d_input[u] = d_new_c * candidate[u] * SigmoidSlope(input[u]);
      d_forget[u] = d_new_c * old_c[u] * SigmoidSlope(forget[u]);
      d_candidate[u] = d_new_c * input[u] * TanhSlope(candidate[u]);
      d_c[u] = d_new_c * forget[u];
    }
  }

  // The terms from h are in `recurrent` instead of `gates`. `inner` gets the candidate's.
  void StepGru(T* gates, const T* recurrent, T* inner, T* h) const {
    const auto [reset, update, candidate, end] = Split(gates);
    AddTo(gates, recurrent, 2 * units_);
    Sigmoid(gates, gates, 2 * units_);
    std::copy_n(recurrent + 2 * units_, units_, inner);
#pragma omp simd
    for (int64_t u = 0; u < units_; ++u) candidate[u] += reset[u] * inner[u];
    Tanh(candidate, candidate);
#pragma omp simd
    for (int64_t u = 0; u < units_; ++u) h[u] = (1 - update[u]) * candidate[u] + update[u] * h[u];
  }

  // Leaves in `d_h` the part of the old h's gradient that does not pass through `d_recurrent`.
  void BackGru(const T* gates, const T* inner, const T* old_h, T* d_h, T* d_gates,
               T* d_recurrent) const {
    const auto [reset, update, candidate, end] = Split(gates);
    const auto [d_reset, d_update, d_candidate, d_end] = Split(d_gates);
    T* d_inner = d_recurrent + 2 * units_;
#pragma omp simd
    for (int64_t u = 0; u < units_; ++u) {
      d_candidate[u] = d_h[u] * (1 - update[u]) * TanhSlope(candidate[u]);
      d_reset[u] = d_candidate[u] * inner[u] * SigmoidSlope(reset[u]);
      d_update[u] = d_h[u] * (old_h[u] - candidate[u]) * SigmoidSlope(update[u]);
      d_inner[u] = d_candidate[u] * reset[u];
      d_h[u] *= update[u];
    }
    std::copy_n(d_gates, 2 * units_, d_recurrent);
  }

  // A tanh or ReLU cell, whose one gate is h.
  void StepPlain(T* gate, T* h) const {
    if (mode_ == RnnMode::kTanh) {
      Tanh(gate, gate);
    } else {
#pragma omp simd
      for (int64_t u = 0; u < units_; ++u) gate[u] = gate[u] < 0 ? 0 : gate[u];
    }
    std::copy_n(gate, units_, h);
  }

  void BackPlain(const T* gate, const T* d_h, T* d_gate) const {
    if (mode_ == RnnMode::kTanh) {
#pragma omp simd
      for (int64_t u = 0; u < units_; ++u) d_gate[u] = d_h[u] * TanhSlope(gate[u]);
    } else {
#pragma omp simd
      for (int64_t u = 0; u < units_; ++u) {
        const T passed = d_h[u];  // A load under the condition would not be vectorised.
        d_gate[u] = gate[u] > 0 ? passed : 0;
      }
    }
  }

 private:
  template <typename Pointer>
  struct Blocks {
    Pointer first, second, third, fourth;  // In a GRU, the fourth is the end.
  };

  template <typename Pointer>
  Blocks<Pointer> Split(Pointer gates) const {
    return {gates, gates + units_, gates + 2 * units_, gates + 3 * units_};
  }

  // At the point where the function has the value `y`.
  static T SigmoidSlope(T y) { return y * (1 - y); }
  static T TanhSlope(T y) { return 1 - y * y; }

  void Sigmoid(const T* x, T* y, int64_t count) const {
    if constexpr (std::is_same_v<T, float>) {
      sigmoid_(x, y, count);
    } else {
      for (int64_t u = 0; u < count; ++u) y[u] = 1 / (1 + std::exp(-x[u]));
    }
  }

  void Tanh(const T* x, T* y) const {
    if constexpr (std::is_same_v<T, float>) {
      tanh_(x, y, units_);
    } else {
      for (int64_t u = 0; u < units_; ++u) y[u] = std::tanh(x[u]);
    }
  }

  RnnMode mode_;
  int64_t units_;
  BinaryLoop add_ = FindTunedLoop(TunedBinary::kAdd);
  UnaryLoop sigmoid_ = FindTunedLoop(TunedUnary::kSigmoid);
  UnaryLoop tanh_ = FindTunedLoop(TunedUnary::kTanh);
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDNN_RNN_GATES_H_
