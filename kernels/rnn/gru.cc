#include "kernels/rnn/gru.h"

#include "kernels/rnn/costs.h"
#include "kernels/rnn/ops.h"

namespace thaw::impl {
namespace {

// Calls `body(i, row, unit)` for each element of a [batch, units] matrix.
template <typename Body>
void ForEachUnit(const CellSizes& sizes, const Body& body) {
  for (int64_t row = 0; row < sizes.batch; ++row) {
    for (int64_t unit = 0; unit < sizes.units; ++unit) body(row * sizes.units + unit, row, unit);
  }
}

class GruStep final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    gate_weights_.PackIfConstant(context, kGateWeights);
    candidate_weights_.PackIfConstant(context, kCandidateWeights);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const CellSizes sizes, CheckGruInputs(context));
    const int64_t units = sizes.units;
    const Tensor& old = context.input(kGruHidden);
    auto* reset = context.Allocate(0, old.shape()).data<float>();
    auto* update = context.Allocate(1, old.shape()).data<float>();
    auto* candidate = context.Allocate(2, old.shape()).data<float>();
    auto* hidden = context.Allocate(3, old.shape()).data<float>();
    if (old.size() == 0) return OkStatus();

    Tensor joined = JoinColumns(context.input(kGruX), old);
    const auto layer = [&](const CellWeights& weights, int input, int bias, Activation::Curve curve,
                           float* result) {
      weights.Multiply(
          joined, context.input(input),
          {.data = result,
           .row_stride = context.input(bias).size(),
           .epilogue = {.bias = context.input(bias).data<float>(), .activation = {.curve = curve}}},
          context.pool());
    };
    Tensor gates(DType::kFloat, {sizes.batch, 2 * units});
    layer(gate_weights_, kGateWeights, kGateBias, Activation::Curve::kSigmoid, gates.data<float>());
    const int64_t width = joined.dim(1);
    ForEachUnit(sizes, [&](int64_t i, int64_t row, int64_t unit) {
      reset[i] = gates.data<float>()[2 * row * units + unit];
      update[i] = gates.data<float>()[(2 * row + 1) * units + unit];
      joined.data<float>()[row * width + sizes.inputs + unit] *= reset[i];
    });
    layer(candidate_weights_, kCandidateWeights, kCandidateBias, Activation::Curve::kTanh,
          candidate);
    for (int64_t i = 0; i < old.size(); ++i) {
      hidden[i] = update[i] * (old.data<float>()[i] - candidate[i]) + candidate[i];
    }
    return OkStatus();
  }

 private:
  CellWeights gate_weights_;
  CellWeights candidate_weights_;
};

Status GruStepBackward(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const CellSizes sizes, CheckGruInputs(context));
  const int64_t units = sizes.units;
  const Shape shape = {sizes.batch, units};
  const auto* old = context.input(kGruHidden).data<float>();
  const auto* reset = context.input(kGruReset).data<float>();
  const auto* update = context.input(kGruUpdate).data<float>();
  const auto* candidate = context.input(kGruCandidate).data<float>();
  const auto* grad = context.input(kGruGradient).data<float>();
  auto* x_grad = context.Allocate(0, context.input(kGruX).shape()).data<float>();
  auto* old_grad = context.Allocate(1, shape).data<float>();
  Tensor& candidate_grads = context.Allocate(2, shape);
  Tensor& gate_grads = context.Allocate(3, {sizes.batch, 2 * units});
  if (units == 0) {
    std::fill_n(x_grad, context.input(kGruX).size(), 0.0F);
    return OkStatus();
  }

  const auto back_through = [&](int weights, const Tensor& grads, bool accumulate) {
    const Tensor& w = context.input(weights);
    Gemm(AsMatrix(grads), RowsOf(w, 0, sizes.inputs).Transposed(),
         {.data = x_grad, .row_stride = sizes.inputs, .accumulate = accumulate}, &context.pool());
    Gemm(AsMatrix(grads), RowsOf(w, sizes.inputs, units).Transposed(),
         {.data = old_grad, .row_stride = units, .accumulate = accumulate}, &context.pool());
  };
  for (int64_t i = 0; i < candidate_grads.size(); ++i) {
    candidate_grads.data<float>()[i] =
        grad[i] * (1 - update[i]) * (1 - candidate[i] * candidate[i]);
  }
  back_through(kCandidateWeights, candidate_grads, false);
  // Until this loop, `old_grad` holds the gradient of the product r h.
  ForEachUnit(sizes, [&](int64_t i, int64_t row, int64_t unit) {
    float* gates = gate_grads.data<float>() + 2 * row * units;
    gates[unit] = old_grad[i] * old[i] * reset[i] * (1 - reset[i]);
    gates[units + unit] = grad[i] * (old[i] - candidate[i]) * update[i] * (1 - update[i]);
    old_grad[i] = old_grad[i] * reset[i] + grad[i] * update[i];
  });
  back_through(kGateWeights, gate_grads, true);
  return OkStatus();
}

Status GruBackwardShape(ShapeContext& context) {
  const PartialShape& hidden = context.input(kGruHidden);
  context.Set(0, context.input(kGruX));
  context.Set(1, hidden);
  context.Set(2, hidden);
  context.Set(3, {hidden.dim(0), context.input(kGateBias).dim(0)});
  return OkStatus();
}

Status GruStepGradient(GradientContext& context) {
  THAW_RETURN_IF_ERROR(RequireGradientsOnlyOf(context, {3}));
  std::vector<Term> inputs;
  for (int i = kGruX; i <= kCandidateBias; ++i) inputs.push_back(context.input(i));
  const Term reset = context.output(0);
  inputs.insert(inputs.end(), {reset, context.output(1), context.output(2), context.gradient(3)});
  const std::vector<Term> grads = context.Ops("GRUBlockCellGrad", inputs, {});
  const Term x = inputs[kGruX];
  const Term hidden = inputs[kGruHidden];
  context.Set(kGruX, grads[0]);
  context.Set(kGruHidden, grads[1]);
  SetLayerGradients(context, x, reset * hidden, grads[2], kCandidateWeights, kCandidateBias);
  SetLayerGradients(context, x, hidden, grads[3], kGateWeights, kGateBias);
  return OkStatus();
}

}  // namespace

StatusOr<CellSizes> CheckGruInputs(const KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(
      const CellSizes sizes,
      CellSizes::Of(context.input(kGruX).shape(), context.input(kGruHidden).shape(), false));
  const int64_t rows = sizes.inputs + sizes.units;
  THAW_RETURN_IF_ERROR(RequireInputShapes(context, {kGateWeights}, {rows, 2 * sizes.units}));
  THAW_RETURN_IF_ERROR(RequireInputShapes(context, {kCandidateWeights}, {rows, sizes.units}));
  THAW_RETURN_IF_ERROR(RequireInputShapes(context, {kGateBias}, {2 * sizes.units}));
  THAW_RETURN_IF_ERROR(RequireInputShapes(context, {kCandidateBias}, {sizes.units}));
  for (int i = kGruReset; i < context.num_inputs(); ++i) {
    THAW_RETURN_IF_ERROR(RequireInputShapes(context, {i}, {sizes.batch, sizes.units}));
  }
  return sizes;
}

void RegisterGruOps(Registry& registry) {
  registry
      .Op("GRUBlockCell(x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T)"
          "-> (r: T, u: T, c: T, h: T)")
      .Attrs("T: {float}")
      .Shape(SameAsInput<kGruHidden>)
      .Flops(GruFlops)
      .Hides(GruHiddenBytes)
      .Kernel<GruStep>()
      .Gradient(GruStepGradient);
  registry
      .Op("GRUBlockCellGrad(x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T, r: T, u: T, c: T,"
          "d_h: T) -> (d_x: T, d_h_prev: T, d_c_bar: T, d_r_bar_u_bar: T)")
      .Attrs("T: {float}")
      .Shape(GruBackwardShape)
      .Flops(GruFlops)
      .Kernel(GruStepBackward);
}

}  // namespace thaw::impl
