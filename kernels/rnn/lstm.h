// The inputs that every LSTM op has, forward or backward, for one step or a sequence.
#ifndef THAW_KERNELS_RNN_LSTM_H_
#define THAW_KERNELS_RNN_LSTM_H_

#include <string_view>

#include "core/op.h"
#include "kernels/rnn/cell_weights.h"
#include "kernels/simd/lstm_gates.h"

namespace thaw::impl {

inline constexpr std::string_view kLstmInputs =
    "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T";
// In the order of LstmValues, without the last, h.
inline constexpr std::string_view kLstmInnerValues = "i: T, cs: T, f: T, o: T, ci: T, co: T";
inline constexpr std::string_view kFirstLstmAttrs = "forget_bias: float = 1; cell_clip: float = 3";

// One run's checked inputs.
struct LstmCall {
  CellSizes sizes;
  int64_t live_steps = 1;  // The results of later steps are zero.
  LstmCell cell;
  const Tensor& x;
  const Tensor& old_state;
  const Tensor& old_hidden;
  const Tensor& weights;  // [inputs + units, 4 * units]
  const Tensor& bias;
};

class LstmKernel : public Kernel {
 public:
  // Where each of kLstmInputs stands among them.
  enum Input { kX, kOldState, kOldHidden, kWeights, kWci, kWcf, kWco, kBias, kInputCount };

  explicit LstmKernel(GateOrder order) : cell_{.order = order} {}
  Status Prepare(PrepareContext& context) override;

 protected:
  // What the attributes say of it.
  const LstmCell& cell() const { return cell_; }
  StatusOr<LstmCall> ReadInputs(const KernelContext& context) const;
  // For a backward op. The forward results follow kLstmInputs, and two gradients end the list.
  Status RequireValueShapes(const KernelContext& context, const Shape& shape) const;
  // An op over a sequence has its length before kLstmInputs.
  int InputIndex(int input) const { return is_sequence_ ? input + 1 : input; }

 private:
  LstmCell cell_;
  bool is_sequence_ = false;
  bool has_peepholes_ = false;
};

// A forward op, still without its kernel. `head` is what comes before kLstmInputs.
OpBuilder DeclareLstm(Registry& registry, std::string_view head);

// The results of the backward op `op` for a forward node. It takes the first `values` outputs.
StatusOr<std::vector<Term>> BackpropagateLstm(GradientContext& context, std::string_view op,
                                              int values);

// Makes `hidden` the last output, and allocates the others alike. Elements from `live` on are zero.
LstmValues<float> SetLstmOutputs(KernelContext& context, Tensor hidden, int64_t live);

// Finishes one step for units [first, first + count), whose `gates` are [batch, 4 * count].
// `old_state` and `values` are those of all the units.
void StepLstmUnits(const LstmCall& call, int64_t first, int64_t count, const float* gates,
                   const float* old_state, const LstmValues<float>& values, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RNN_LSTM_H_
