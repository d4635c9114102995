// The LSTM ops on cuBLAS. A step is a sequence of one. Only the product with the hidden state
// waits for the step before; all the others are one product over all the steps.
#include "kernels/rnn/lstm.h"

#include <array>

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/elementwise/arithmetic.h"
#include "kernels/cuda/reduce/reduce.h"
#include "kernels/cuda/rnn/cell_products.h"
#include "kernels/cuda/rnn/cells_args.h"
#include "kernels/cuda/rnn/family.h"
#include "kernels/cuda/rnn/lstm_on_cudnn.h"
#include "kernels/rnn/costs.h"

namespace thaw::impl::gpu {
namespace {

constexpr int kLstmValueCount = 7;
constexpr int kStateValue = 1;
constexpr int kHiddenValue = 6;

// Halves are widened first, as on the CPU, so that no state is rounded between steps.
class FloatInputs {
 public:
  FloatInputs(const KernelContext& context, const LstmCall& call, int first)
      : cell(call.cell), gpu_(Gpu::Of(context)) {
    for (int i = first; i < context.num_inputs(); ++i) {
      tensors_.push_back(Cast(gpu_, context.input(i), DType::kFloat));
    }
    if (!cell.has_peepholes()) return;
    cell.input_peephole = At(LstmKernel::kWci);
    cell.forget_peephole = At(LstmKernel::kWcf);
    cell.output_peephole = At(LstmKernel::kWco);
  }

  // They count from x on, or backwards from -1.
  const Tensor& operator[](int input) const {
    return tensors_[input < 0 ? tensors_.size() + input : input];
  }
  const float* At(int input) const { return gpu_.In<float>((*this)[input]); }

  LstmCell cell;

 private:
  Gpu& gpu_;
  std::vector<Tensor> tensors_;
};

void SetCastOutputs(KernelContext& context, std::span<const Tensor> values) {
  for (int i = 0; i < context.num_outputs(); ++i) {
    context.SetOutput(i, Cast(Gpu::Of(context), values[i], context.output_type(i)));
  }
}

bool AsksForCudnn(const Attrs& attrs) {
  return attrs.Has("_only_h_and_last_cs") && !attrs.Bool("use_peephole") &&
         attrs.Float("cell_clip") <= 0;
}

class LstmForward final : public LstmKernel {
 public:
  using LstmKernel::LstmKernel;

  Status Prepare(PrepareContext& context) override {
    THAW_RETURN_IF_ERROR(LstmKernel::Prepare(context));
    uses_cudnn_ = AsksForCudnn(context.attrs());
    if (uses_cudnn_) PackIfConstant(context);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const LstmCall call, ReadInputs(context));
    if (!uses_cudnn_ || call.live_steps == 0 || call.sizes.inputs == 0) {
      RunOnCublas(context, call);
    } else if (params_ != nullptr) {
      RunLstmOnCudnn(context, call, *params_);
    } else {
      RunLstmOnCudnn(context, call,
                     OpaqueLstmBuffer(Gpu::Of(context), call.cell, call.weights, call.bias));
    }
    return OkStatus();
  }

 private:
  void PackIfConstant(PrepareContext& context) {
    const Tensor* weights = context.constant(InputIndex(kWeights));
    const Tensor* bias = context.constant(InputIndex(kBias));
    // Run says what is wrong with other shapes.
    if (weights == nullptr || bias == nullptr || weights->rank() != 2 || bias->size() == 0 ||
        bias->size() != weights->dim(1) || bias->size() % 4 != 0 ||
        bias->size() / 4 >= weights->dim(0)) {
      return;
    }
    Gpu& gpu = Gpu::Of(context);
    LstmCell sized = cell();
    sized.units = bias->size() / 4;
    const std::string tag =
        Cat(gpu.name(), " ", sized.forget_column(), " ", std::bit_cast<int32_t>(sized.forget_bias),
            " ", std::string_view(bias->data<char>(), bias->bytes()));
    params_ = context.Derive<Tensor>(InputIndex(kWeights), tag, [&] {
      return OpaqueLstmBuffer(gpu, sized, weights->On(&gpu), *bias);
    });
    context.ReleaseConstant(InputIndex(kWeights));
  }

  void RunOnCublas(KernelContext& context, const LstmCall& call) const {
    Gpu& gpu = Gpu::Of(context);
    const int64_t size = call.old_state.size();
    Shape shape = call.x.shape();
    shape.back() = call.sizes.units;
    std::array<Tensor, kLstmValueCount> values;
    for (Tensor& value : values) {
      value = gpu.Allocate(DType::kFloat, shape);
      ZeroElements(value, call.live_steps * size, value.size() - call.live_steps * size);
    }
    if (call.live_steps > 0)
      RunSteps(gpu, call, FloatInputs(context, call, InputIndex(kX)), values);
    SetCastOutputs(context, values);
  }

  static void RunSteps(Gpu& gpu, const LstmCall& call, const FloatInputs& in,
                       std::span<Tensor> values) {
    const int64_t batch = call.sizes.batch;
    const int64_t size = call.old_state.size();
    const auto value = [&](int i) { return gpu.Out<float>(values[i]); };
    const LstmValues<float> first = {value(0), value(1), value(2), value(3),
                                     value(4), value(5), value(6)};
    const WeightHalves weights(in[kWeights], call.sizes.inputs);
    const Tensor gates =
        gpu.Allocate(DType::kFloat, {call.live_steps * batch, 4 * call.sizes.units});
    MultiplyMatrices(gpu, RowRange(in[kX], 0, gates.dim(0)), weights.from_x, gates);
    for (int64_t step = 0; step < call.live_steps; ++step) {
      const Tensor sums = RowRange(gates, step * batch, batch);
      MultiplyMatrices(
          gpu,
          step == 0 ? in[kOldHidden] : RowRange(values[kHiddenValue], (step - 1) * batch, batch),
          weights.from_h, sums, {.accumulates = true});
      gpu.Launch(
          LstmGatesArgs{.cell = in.cell,
                        .batch = batch,
                        .gates = gpu.In<float>(sums),
                        .bias = in.At(kBias),
                        .old_state = step == 0 ? in.At(kOldState) : first.state + (step - 1) * size,
                        .values = first + step * size});
    }
  }

  bool uses_cudnn_ = false;
  std::shared_ptr<const Tensor> params_;
};

// The gradients that pass through the gates, from the last step to the first.
class BackwardSteps {
 public:
  BackwardSteps(Gpu& gpu, const LstmCall& call, const FloatInputs& in)
      : d_state(gpu.Zeros(DType::kFloat, call.old_state.shape())),
        d_gates(gpu.Allocate(DType::kFloat,
                             {call.live_steps * call.sizes.batch, 4 * call.sizes.units})),
        gpu_(gpu),
        sizes_(call.sizes),
        in_(in),
        d_peepholes_(in.cell.has_peepholes()
                         ? gpu.Zeros(DType::kFloat, {3, sizes_.batch, sizes_.units})
                         : Tensor()) {}

  // `d_hidden` comes from the step after, if there is one.
  void Step(int64_t step, const Tensor& d_hidden) {
    const int64_t size = d_state.size();
    const auto value = [&](int i) { return in_.At(LstmKernel::kInputCount + i); };
    const LstmValues<const float> first = {value(0), value(1), value(2), value(3),
                                           value(4), value(5), value(6)};
    gpu_.Launch(LstmGatesBackwardArgs{.cell = in_.cell,
                                      .batch = sizes_.batch,
                                      .values = first + step * size,
                                      .old_state = step == 0
                                                       ? in_.At(LstmKernel::kOldState)
                                                       : value(kStateValue) + (step - 1) * size,
                                      .state_grad = in_.At(-2) + step * size,
                                      .hidden_grad = in_.At(-1) + step * size,
                                      .carried_hidden_grad = gpu_.In<float>(d_hidden),
                                      .carried_state_grad = gpu_.Out<float>(d_state),
                                      .gate_grads = gpu_.Out<float>(d_gates) + step * 4 * size,
                                      .peephole_grads = gpu_.Out<float>(d_peepholes_)});
  }

  Tensor PeepholeGradient(int which) const {
    const Shape& shape = in_[LstmKernel::kWci + which].shape();
    if (!d_peepholes_.has_value()) return gpu_.Zeros(DType::kFloat, shape);
    return Reduce(gpu_, Reduction::kSum, d_peepholes_.Row(which), {1, 0}, shape);
  }

  Tensor d_state;
  Tensor d_gates;

 private:
  Gpu& gpu_;
  CellSizes sizes_;
  const FloatInputs& in_;
  Tensor d_peepholes_;  // For each sequence, so that no two threads add to one element.
};

class LstmStepBackward final : public LstmKernel {
 public:
  using LstmKernel::LstmKernel;

  Status Run(KernelContext& context) const override {
    Gpu& gpu = Gpu::Of(context);
    THAW_ASSIGN_OR_RETURN(const LstmCall call, ReadInputs(context));
    THAW_RETURN_IF_ERROR(RequireValueShapes(context, call.old_state.shape()));
    const FloatInputs in(context, call, InputIndex(kX));
    BackwardSteps back(gpu, call, in);
    back.Step(0, Tensor());
    SetCastOutputs(
        context,
        std::array{back.d_state, back.d_gates.Reshaped({call.sizes.batch, 4 * call.sizes.units}),
                   back.PeepholeGradient(0), back.PeepholeGradient(1), back.PeepholeGradient(2)});
    return OkStatus();
  }
};

class LstmSequenceBackward final : public LstmKernel {
 public:
  using LstmKernel::LstmKernel;

  Status Run(KernelContext& context) const override {
    Gpu& gpu = Gpu::Of(context);
    THAW_ASSIGN_OR_RETURN(const LstmCall call, ReadInputs(context));
    const auto [steps, batch, inputs, units] = call.sizes;
    THAW_RETURN_IF_ERROR(RequireValueShapes(context, {steps, batch, units}));
    const FloatInputs in(context, call, InputIndex(kX));
    const WeightHalves weights(in[kWeights], inputs);
    BackwardSteps back(gpu, call, in);
    const Tensor d_hidden = gpu.Zeros(DType::kFloat, {batch, units});
    for (int64_t step = call.live_steps - 1; step >= 0; --step) {
      back.Step(step, d_hidden);
      MultiplyMatrices(gpu, RowRange(back.d_gates, step * batch, batch), weights.from_h, d_hidden,
                       {.transposes_b = true});
    }
    const Tensor d_x = gpu.Zeros(DType::kFloat, call.x.shape());
    MultiplyMatrices(gpu, back.d_gates, weights.from_x, RowRange(d_x, 0, back.d_gates.dim(0)),
                     {.transposes_b = true});
    SetCastOutputs(
        context,
        std::array{d_x, back.d_state, d_hidden, WeightGradient(gpu, call.sizes, in, back.d_gates),
                   back.PeepholeGradient(0), back.PeepholeGradient(1), back.PeepholeGradient(2),
                   Reduce(gpu, Reduction::kSum, back.d_gates, {1, 0}, {4 * units})});
    return OkStatus();
  }

 private:
  static Tensor WeightGradient(Gpu& gpu, const CellSizes& sizes, const FloatInputs& in,
                               const Tensor& d_gates) {
    const int64_t rows = d_gates.dim(0);
    if (rows == 0) return gpu.Zeros(DType::kFloat, in[kWeights].shape());
    Tensor d_weights = gpu.Allocate(DType::kFloat, in[kWeights].shape());
    const WeightHalves halves(d_weights, sizes.inputs);
    MultiplyMatrices(gpu, RowRange(in[kX], 0, rows), d_gates, halves.from_x,
                     {.transposes_a = true});
    MultiplyMatrices(gpu, in[kOldHidden], RowRange(d_gates, 0, sizes.batch), halves.from_h,
                     {.transposes_a = true});
    MultiplyMatrices(gpu, RowRange(in[kInputCount + kHiddenValue], 0, rows - sizes.batch),
                     RowRange(d_gates, sizes.batch, rows - sizes.batch), halves.from_h,
                     {.transposes_a = true, .accumulates = true});
    return d_weights;
  }
};

// The gates of all the steps, or their gradients. cuDNN's workspace is taken to be as large.
HiddenBytes LstmGateBytes(const OpCall& call, std::span<const Shape> inputs, int /*threads*/) {
  const CellSizes sizes = ForecastCell(call, inputs);
  return {.scratch = int64_t{sizeof(float)} * sizes.steps * sizes.batch * 4 * sizes.units +
                     WidenedBytes(call, inputs),
          .is_estimate = AsksForCudnn(call.attrs)};
}

}  // namespace

void RegisterLstmKernels(Registry& registry) {
  using enum GateOrder;
  GpuOp(registry, "LSTMBlockCell").Hides(LstmGateBytes).Kernel<LstmForward>(kCandidateThenForget);
  GpuOp(registry, "LSTMBlockCellGrad").Kernel<LstmStepBackward>(kCandidateThenForget);
  for (const auto& [version, order] :
       {std::pair("", kCandidateThenForget), std::pair("V2", kForgetThenCandidate)}) {
    GpuOp(registry, Cat("BlockLSTM", version))
        .OnHost("seq_len_max")
        .Hides(LstmGateBytes)
        .Kernel<LstmForward>(order);
    GpuOp(registry, Cat("BlockLSTMGrad", version))
        .OnHost("seq_len_max")
        .Hides(LstmGateBytes)
        .Kernel<LstmSequenceBackward>(order);
  }
}

}  // namespace thaw::impl::gpu
