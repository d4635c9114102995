// The backward passes of the LSTM ops. As in TensorFlow, they take no account of the clip.
#include <algorithm>

#include "kernels/rnn/costs.h"
#include "kernels/rnn/lstm.h"
#include "kernels/rnn/ops.h"

namespace thaw::impl {
namespace {

// Where one step puts its gradients. Those of the peepholes are added to.
struct StepGradients {
  float* gates;  // [batch, 4 * units]
  float* state;  // Comes in as that of the new state, and goes out as that of the old one.
  float* input_peephole;
  float* forget_peephole;
  float* output_peephole;
};

template <bool kHasPeepholes>
void BackpropagateRow(const LstmCell& cell, const LstmValues<const float>& at,
                      const float* old_state, const float* hidden_grad, const StepGradients& to) {
  float* const candidate_grads = to.gates + cell.candidate_column();
  float* const forget_grads = to.gates + cell.forget_column();
  float* const output_grads = to.gates + cell.output_column();
  const int64_t units = cell.units;
  // The arrays are all distinct, but too many for the compiler to check at run time.
#pragma omp simd
  for (int64_t u = 0; u < units; ++u) {
    const float squashed = at.squashed_state[u];
    const float output = at.output[u] * (1 - at.output[u]) * hidden_grad[u] * squashed;
    float state = (1 - squashed * squashed) * hidden_grad[u] * at.output[u] + to.state[u];
    if constexpr (kHasPeepholes) state += output * cell.output_peephole[u];
    const float input = at.input[u] * (1 - at.input[u]) * state * at.candidate[u];
    const float forget = at.forget[u] * (1 - at.forget[u]) * state * old_state[u];
    to.gates[u] = input;
    candidate_grads[u] = (1 - at.candidate[u] * at.candidate[u]) * state * at.input[u];
    forget_grads[u] = forget;
    output_grads[u] = output;
    to.state[u] = state * at.forget[u];
    if constexpr (kHasPeepholes) {
      to.state[u] += input * cell.input_peephole[u] + forget * cell.forget_peephole[u];
      to.input_peephole[u] += input * old_state[u];
      to.forget_peephole[u] += forget * old_state[u];
      to.output_peephole[u] += output * at.state[u];
    }
  }
}

void BackpropagateStep(const LstmCall& call, const LstmValues<const float>& values,
                       const float* old_state, const float* hidden_grad, StepGradients to) {
  const auto run = call.cell.has_peepholes() ? BackpropagateRow<true> : BackpropagateRow<false>;
  const int64_t units = call.cell.units;
  for (int64_t at = 0; at < call.old_state.size(); at += units) {
    run(call.cell, values + at, old_state + at, hidden_grad + at, to);
    to.gates += 4 * units;
    to.state += units;
  }
}

void AddFloats(const float* from, int64_t count, float* to) {
  for (int64_t i = 0; i < count; ++i) to[i] += from[i];
}

float* ZeroOutput(KernelContext& context, int index, const Shape& shape) {
  return context.SetOutput(index, Tensor::Zeros(DType::kFloat, shape)).data<float>();
}

class LstmBackward : public LstmKernel {
 public:
  using LstmKernel::LstmKernel;

 protected:
  // A step is not given `hidden`, and does not read it.
  StatusOr<LstmValues<const float>> ReadValues(const KernelContext& context,
                                               const Shape& shape) const {
    const int first = InputIndex(kInputCount);
    THAW_RETURN_IF_ERROR(RequireValueShapes(context, shape));
    const auto value = [&](int i) { return context.input(first + i).data<float>(); };
    return LstmValues<const float>{value(0), value(1), value(2), value(3),
                                   value(4), value(5), value(6)};
  }

  static const Tensor& StateGrad(const KernelContext& context) {
    return context.input(context.num_inputs() - 2);
  }
  static const Tensor& HiddenGrad(const KernelContext& context) {
    return context.input(context.num_inputs() - 1);
  }

  // Sets the three outputs from `first` on to zeros.
  StepGradients WithPeepholeOutputs(KernelContext& context, int first) const {
    const auto zeros = [&](int i) {
      return ZeroOutput(context, first + i, context.input(InputIndex(kWci + i)).shape());
    };
    return {.input_peephole = zeros(0), .forget_peephole = zeros(1), .output_peephole = zeros(2)};
  }
};

class LstmStepBackward final : public LstmBackward {
 public:
  using LstmBackward::LstmBackward;

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const LstmCall call, ReadInputs(context));
    THAW_ASSIGN_OR_RETURN(const auto values, ReadValues(context, call.old_state.shape()));
    StepGradients grads = WithPeepholeOutputs(context, 2);
    grads.state = context.SetOutput(0, StateGrad(context).Clone()).data<float>();
    grads.gates = context.Allocate(1, {call.sizes.batch, 4 * call.sizes.units}).data<float>();
    BackpropagateStep(call, values, call.old_state.data<float>(), HiddenGrad(context).data<float>(),
                      grads);
    return OkStatus();
  }
};

// The loop carries only the gradients of the two states. Those of the inputs and the
// weights follow from the gates', in a few large products.
class LstmSequenceBackward final : public LstmBackward {
 public:
  using LstmBackward::LstmBackward;

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const LstmCall call, ReadInputs(context));
    const auto [steps, batch, inputs, units] = call.sizes;
    THAW_ASSIGN_OR_RETURN(const auto values, ReadValues(context, {steps, batch, units}));
    Tensor gate_grads(DType::kFloat, {call.live_steps * batch, 4 * units});
    StepGradients grads = WithPeepholeOutputs(context, 4);
    grads.state = ZeroOutput(context, 1, {batch, units});
    float* hidden_grad = ZeroOutput(context, 2, {batch, units});

    const PackedMatrix recurrent(RowsOf(call.weights, inputs, units).Transposed(), &context.pool());
    const int64_t size = batch * units;
    for (int64_t step = call.live_steps - 1; step >= 0; --step) {
      AddFloats(StateGrad(context).data<float>() + step * size, size, grads.state);
      AddFloats(HiddenGrad(context).data<float>() + step * size, size, hidden_grad);
      grads.gates = gate_grads.data<float>() + step * 4 * size;
      BackpropagateStep(call, values + step * size,
                        step == 0 ? call.old_state.data<float>() : values.state + (step - 1) * size,
                        hidden_grad, grads);
      Gemm(RowsOf(gate_grads, step * batch, batch), recurrent,
           {.data = hidden_grad, .row_stride = units}, &context.pool());
    }
    SpreadGateGradients(context, call, values.hidden, gate_grads);
    return OkStatus();
  }

 private:
  static void SpreadGateGradients(KernelContext& context, const LstmCall& call, const float* hidden,
                                  const Tensor& gate_grads) {
    const auto [steps, batch, inputs, units] = call.sizes;
    const int64_t rows = gate_grads.dim(0);
    const int64_t columns = 4 * units;
    float* x_grad = ZeroOutput(context, 0, call.x.shape());
    float* bias_grad = ZeroOutput(context, 7, {columns});
    if (rows == 0) {
      ZeroOutput(context, 3, call.weights.shape());
      return;
    }
    for (int64_t row = 0; row < rows; ++row) {
      AddFloats(gate_grads.data<float>() + row * columns, columns, bias_grad);
    }
    Gemm(AsMatrix(gate_grads), RowsOf(call.weights, 0, inputs).Transposed(),
         {.data = x_grad, .row_stride = inputs}, &context.pool());

    Tensor old_hiddens(DType::kFloat, {rows, units});
    CopyElements(call.old_hidden, 0, old_hiddens, 0, batch * units);
    std::copy_n(hidden, (rows - batch) * units, old_hiddens.data<float>() + batch * units);
    const Tensor joined = JoinColumns(call.x.View(0, {rows, inputs}), old_hiddens);
    Gemm(AsMatrix(joined).Transposed(), AsMatrix(gate_grads),
         {.data = context.Allocate(3, call.weights.shape()).data<float>(), .row_stride = columns},
         &context.pool());
  }
};

Status LstmStepBackwardShape(ShapeContext& context) {
  const PartialShape& state = context.input(LstmKernel::kOldState);
  context.Set(0, {state.dim(0), state.dim(1)});
  context.Set(1, {state.dim(0), context.input(LstmKernel::kBias).dim(0)});
  for (int i = 0; i < 3; ++i) context.Set(2 + i, context.input(LstmKernel::kWci + i));
  return OkStatus();
}

Status LstmSequenceBackwardShape(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, context.input(i + 1));
  return OkStatus();
}

}  // namespace

void RegisterLstmBackwardOps(Registry& registry) {
  constexpr std::string_view kAttrs = "use_peephole: bool; T: {half, float}";
  constexpr std::string_view kPeepholeGrads = "wci_grad: T, wcf_grad: T, wco_grad: T";
  registry
      .Op(Cat("LSTMBlockCellGrad(", kLstmInputs, ", ", kLstmInnerValues,
              ", cs_grad: T, h_grad: T) -> (cs_prev_grad: T, dicfo: T, ", kPeepholeGrads, ")"))
      .Attrs(kAttrs)
      .Shape(LstmStepBackwardShape)
      .Kernel<LstmStepBackward>(GateOrder::kCandidateThenForget)
      .ComputeAs("T", WidenHalves);
  for (const auto& [name, order] :
       {std::pair("BlockLSTMGrad", GateOrder::kCandidateThenForget),
        std::pair("BlockLSTMGradV2", GateOrder::kForgetThenCandidate)}) {
    registry
        .Op(Cat(name, "(seq_len_max: int64, ", kLstmInputs, ", ", kLstmInnerValues,
                ", h: T, cs_grad: T, h_grad: T)"
                "-> (x_grad: T, cs_prev_grad: T, h_prev_grad: T, w_grad: T, ",
                kPeepholeGrads, ", b_grad: T)"))
        .Attrs(kAttrs)
        .Shape(LstmSequenceBackwardShape)
        .Flops(LstmBackwardFlops)
        .Hides(LstmBackwardHiddenBytes)
        .Kernel<LstmSequenceBackward>(order)
        .ComputeAs("T", WidenHalves);
  }
}

}  // namespace thaw::impl
