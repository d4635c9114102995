#include "kernels/rnn/lstm.h"

#include <algorithm>

#include "kernels/rnn/costs.h"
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
                .bias = input(kBias)};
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

Status LstmKernel::RequireValueShapes(const KernelContext& context, const Shape& shape) const {
  for (int i = InputIndex(kInputCount); i < context.num_inputs(); ++i) {
    THAW_RETURN_IF_ERROR(RequireInputShapes(context, {i}, shape));
  }
  return OkStatus();
}

LstmValues<float> SetLstmOutputs(KernelContext& context, Tensor hidden, int64_t live) {
  const auto clear_rest = [&](Tensor& output) {
    std::ranges::fill(output.values<float>().subspan(live), 0.0F);
    return output.data<float>();
  };
  Tensor& last = context.SetOutput(6, std::move(hidden));
  const auto output = [&](int index) { return clear_rest(context.Allocate(index, last.shape())); };
  return {output(0), output(1), output(2), output(3), output(4), output(5), clear_rest(last)};
}

void StepLstmUnits(const LstmCall& call, int64_t first, int64_t count, const float* gates,
                   const float* old_state, const LstmValues<float>& values, ThreadPool& pool) {
  constexpr int64_t kCyclesPerUnit = 6;
  LstmCell cell = call.cell;
  cell.units = count;
  if (cell.has_peepholes()) {
    cell.input_peephole += first;
    cell.forget_peephole += first;
    cell.output_peephole += first;
  }
  pool.ParallelFor(call.sizes.batch, kCyclesPerUnit * count, [&](int64_t row, int64_t end) {
    for (; row < end; ++row) {
      const int64_t at = row * call.sizes.units + first;
      ApplyLstmGates(cell, gates + row * 4 * count, old_state + at, values + at);
    }
  });
}

StatusOr<std::vector<Term>> BackpropagateLstm(GradientContext& context, std::string_view op,
                                              int values) {
  constexpr int kState = 1;
  constexpr int kHidden = 6;
  THAW_RETURN_IF_ERROR(RequireGradientsOnlyOf(context, {kState, kHidden}));
  std::vector<Term> inputs(context.num_inputs());
  for (int i = 0; i < context.num_inputs(); ++i) inputs[i] = context.input(i);
  for (int i = 0; i < values; ++i) inputs.push_back(context.output(i));
  inputs.insert(inputs.end(), {context.gradient(kState), context.gradient(kHidden)});
  return context.Ops(op, std::move(inputs), context.attrs());
}

namespace {

class LstmStep final : public LstmKernel {
 public:
  using LstmKernel::LstmKernel;

  Status Prepare(PrepareContext& context) override {
    weights_.PackIfConstant(context, kWeights);
    return LstmKernel::Prepare(context);
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const LstmCall call, ReadInputs(context));
    const LstmValues<float> values = SetLstmOutputs(
        context, Tensor(DType::kFloat, call.old_state.shape()), call.old_state.size());
    if (call.live_steps == 0) return OkStatus();
    const Tensor joined = JoinColumns(call.x, call.old_hidden);
    Tensor gates(DType::kFloat, {call.sizes.batch, 4 * call.sizes.units});
    weights_.Multiply(joined, call.weights,
                      {.data = gates.data<float>(),
                       .row_stride = gates.dim(1),
                       .epilogue = {.bias = call.bias.data<float>()}},
                      context.pool());
    StepLstmUnits(call, 0, call.sizes.units, gates.data<float>(), call.old_state.data<float>(),
                  values, context.pool());
    return OkStatus();
  }

 private:
  CellWeights weights_;
};

// The backward op stops at the gates, and leaves the product that leads to them.
Status LstmStepGradient(GradientContext& context) {
  using enum LstmKernel::Input;
  THAW_ASSIGN_OR_RETURN(const auto grads,
                        BackpropagateLstm(context, "LSTMBlockCellGrad", context.num_outputs() - 1));
  const Term gates = grads[1];
  const Term x = context.input(kX);
  const Term hidden = context.input(kOldHidden);
  const Term joined =
      context.Op("MatMul", {gates, context.input(kWeights)}, {{"transpose_b", Attr::Of(true)}});
  const std::vector<Term> halves = context.Ops(
      "_SplitTo", {joined, context.Int(1), context.ShapeOf(x), context.ShapeOf(hidden)}, {});
  context.Set(kX, halves[0]);
  context.Set(kOldState, grads[0]);
  context.Set(kOldHidden, halves[1]);
  for (int i = 0; i < 3; ++i) context.Set(kWci + i, grads[2 + i]);
  SetLayerGradients(context, x, hidden, gates, kWeights, kBias);
  return OkStatus();
}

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

OpBuilder DeclareLstm(Registry& registry, std::string_view head) {
  OpBuilder op = registry.Op(Cat(head, kLstmInputs, ") -> (", kLstmInnerValues, ", h: T)"));
  op.Attrs("use_peephole: bool = false; T: {half, float}");
  op.Shape(LstmShape).Flops(LstmFlops).Hides(LstmHiddenBytes).ComputeAs("T", WidenHalves);
  return op;
}

void RegisterLstmStepOps(Registry& registry) {
  DeclareLstm(registry, "LSTMBlockCell(")
      .Attrs(kFirstLstmAttrs)
      .Kernel<LstmStep>(GateOrder::kCandidateThenForget)
      .Gradient(LstmStepGradient);
}

}  // namespace thaw::impl
