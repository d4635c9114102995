#include "kernels/rnn/lstm.h"

#include <algorithm>

#include "kernels/rnn/ops.h"

namespace thaw::impl {

Status LstmKernel::Prepare(PrepareContext& context) {
  const Attrs& attrs = context.attrs();
  is_sequence_ = context.call().input_range("x").first == 1;
  has_peepholes_ = attrs.Bool("use_peephole");
  if (attrs.Has("forget_bias")) cell_.forget_bias = attrs.Float("forget_bias");
  if (attrs.Has("cell_clip")) cell_.clip = attrs.Float("cell_clip");
  return OkStatus();
}

StatusOr<LstmCall> LstmKernel::ReadInputs(const KernelContext& context) const {
  const auto input = [&](Input which) -> const Tensor& { return context.input(InputIndex(which)); };
  THAW_ASSIGN_OR_RETURN(const CellSizes sizes,
                        CellSizes::Of(input(kX).shape(), input(kOldState).shape(), is_sequence_));
  const int64_t units = sizes.units;
  THAW_RETURN_IF_ERROR(RequireInputShapes(context, {InputIndex(kOldHidden)}, {sizes.batch, units}));
  THAW_RETURN_IF_ERROR(
      RequireInputShapes(context, {InputIndex(kWeights)}, {sizes.inputs + units, 4 * units}));
  THAW_RETURN_IF_ERROR(RequireInputShapes(context, {InputIndex(kBias)}, {4 * units}));
  LstmCall call{.sizes = sizes,
                .cell = cell_,
                .x = input(kX),
                .old_state = input(kOldState),
                .old_hidden = input(kOldHidden),
                .weights = input(kWeights),
                .bias = input(kBias).data<float>()};
  call.cell.units = units;
  if (has_peepholes_) {
    THAW_RETURN_IF_ERROR(RequireInputShapes(
        context, {InputIndex(kWci), InputIndex(kWcf), InputIndex(kWco)}, {units}));
    call.cell.input_peephole = input(kWci).data<float>();
    call.cell.forget_peephole = input(kWcf).data<float>();
    call.cell.output_peephole = input(kWco).data<float>();
  }
  if (is_sequence_) {
    THAW_ASSIGN_OR_RETURN(call.live_steps, IntScalar(context.input(0), "seq_len_max"));
    THAW_REQUIRE(call.live_steps >= 0 && call.live_steps <= sizes.steps, "seq_len_max is ",
                 call.live_steps, ", but x has ", Count(sizes.steps, "step"));
  }
  if (call.old_state.size() == 0) call.live_steps = 0;
  return call;
}

namespace {

// Elements from `live` on are zero.
LstmValues<float> AllocateLstmValues(KernelContext& context, const Shape& shape, int64_t live) {
  const auto output = [&](int index) {
    const std::span values = context.Allocate(index, shape).values<float>();
    std::ranges::fill(values.subspan(live), 0.0F);
    return values.data();
  };
  return {output(0), output(1), output(2), output(3), output(4), output(5), output(6)};
}

void StepLstm(const LstmCall& call, const float* gates, const float* old_state,
              const LstmValues<float>& values, ThreadPool& pool) {
  constexpr int64_t kCyclesPerUnit = 6;
  const int64_t units = call.cell.units;
  pool.ParallelFor(call.sizes.batch, kCyclesPerUnit * units, [&](int64_t row, int64_t end) {
    ApplyLstmGates(call.cell, end - row, gates + row * 4 * units, old_state + row * units,
                   values + row * units);
  });
}

class LstmStep final : public LstmKernel {
 public:
  using LstmKernel::LstmKernel;

  Status Prepare(PrepareContext& context) override {
    weights_.PackIfConstant(context, kWeights);
    return LstmKernel::Prepare(context);
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const LstmCall call, ReadInputs(context));
    const LstmValues<float> values =
        AllocateLstmValues(context, call.old_state.shape(), call.old_state.size());
    if (call.live_steps == 0) return OkStatus();
    const Tensor joined = JoinColumns(call.x, call.old_hidden);
    Tensor gates(DType::kFloat, {call.sizes.batch, 4 * call.sizes.units});
    weights_.Multiply(
        AsMatrix(joined), AsMatrix(call.weights),
        {.data = gates.data<float>(), .row_stride = gates.dim(1), .epilogue = {.bias = call.bias}},
        context.pool());
    StepLstm(call, gates.data<float>(), call.old_state.data<float>(), values, context.pool());
    return OkStatus();
  }

 private:
  CellWeights weights_;
};

// Only the product with the hidden state has to wait for the step before. The one with the
// inputs runs for many steps at once, so that its half of the weights is read only once.
class LstmSequence final : public LstmKernel {
 public:
  using LstmKernel::LstmKernel;

  Status Prepare(PrepareContext& context) override {
    THAW_RETURN_IF_ERROR(LstmKernel::Prepare(context));
    const int index = InputIndex(kWeights);
    const Tensor* weights = context.constant(index);
    if (weights == nullptr || weights->rank() != 2) return OkStatus();
    const int64_t units = weights->dim(1) / 4;
    const int64_t inputs = weights->dim(0) - units;
    if (inputs < 0) return OkStatus();  // Run says what is wrong.
    input_weights_.Pack(context, index, 0, inputs);
    recurrent_weights_.Pack(context, index, inputs, units);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const LstmCall call, ReadInputs(context));
    const auto [steps, batch, inputs, units] = call.sizes;
    const LstmValues<float> values =
        AllocateLstmValues(context, {steps, batch, units}, call.live_steps * batch * units);
    if (call.live_steps == 0) return OkStatus();

    ThreadPool& pool = context.pool();
    const PackedMatrix recurrent =
        recurrent_weights_.Packed(RowsOf(call.weights, inputs, units), pool);
    const int64_t stretch = std::clamp<int64_t>(kRowsAhead / batch, 1, call.live_steps);
    Tensor gates(DType::kFloat, {stretch, batch, 4 * units});
    const auto* state = call.old_state.data<float>();
    const auto* hidden = call.old_hidden.data<float>();
    for (int64_t step = 0; step < call.live_steps; ++step) {
      float* step_gates = gates.data<float>() + step % stretch * batch * 4 * units;
      if (step % stretch == 0) {
        input_weights_.Multiply(
            RowsOf(call.x, step * batch, std::min(stretch, call.live_steps - step) * batch),
            RowsOf(call.weights, 0, inputs),
            {.data = step_gates, .row_stride = 4 * units, .epilogue = {.bias = call.bias}}, pool);
      }
      Gemm(MatrixView::Dense(hidden, batch, units), recurrent,
           {.data = step_gates, .row_stride = 4 * units, .accumulate = true}, &pool);
      const LstmValues<float> step_values = values + step * batch * units;
      StepLstm(call, step_gates, state, step_values, pool);
      state = step_values.state;
      hidden = step_values.hidden;
    }
    return OkStatus();
  }

 private:
  // Enough for the input product to reach its full speed; more would only take memory.
  static constexpr int64_t kRowsAhead = 512;

  CellWeights input_weights_;
  CellWeights recurrent_weights_;
};

Status LstmShape(ShapeContext& context) {
  const int first = context.call().input_range("x").first;
  const PartialShape& x = context.input(first);
  const PartialShape& state = context.input(first + LstmKernel::kOldState);
  Shape shape = {x.dim(-2) != kUnknown ? x.dim(-2) : state.dim(0), state.dim(1)};
  const int64_t gates = context.input(first + LstmKernel::kBias).dim(0);
  if (gates != kUnknown) shape.back() = gates / 4;
  if (first == 1) shape.Insert(0, x.dim(0));
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, shape);
  return OkStatus();
}

}  // namespace

void RegisterLstmOps(Registry& registry) {
  constexpr std::string_view kFirstVersion = "forget_bias: float = 1; cell_clip: float = 3";
  const auto declare = [&](std::string_view head, std::string_view attrs) {
    OpBuilder op = registry.Op(Cat(head, kLstmInputs, ") -> (", kLstmInnerValues, ", h: T)"));
    op.Attrs(attrs).Attrs("use_peephole: bool = false; T: {half, float}");
    op.Shape(LstmShape).ComputeAs("T", WidenHalves);
    return op;
  };
  declare("LSTMBlockCell(", kFirstVersion).Kernel<LstmStep>(GateOrder::kCandidateThenForget);
  declare("BlockLSTM(seq_len_max: int64, ", kFirstVersion)
      .Kernel<LstmSequence>(GateOrder::kCandidateThenForget);
  declare("BlockLSTMV2(seq_len_max: int64, ", "cell_clip: float = 0")
      .Kernel<LstmSequence>(GateOrder::kForgetThenCandidate);
}

}  // namespace thaw::impl
