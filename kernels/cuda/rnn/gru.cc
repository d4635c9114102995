#include "kernels/rnn/gru.h"

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/rnn/cell_products.h"
#include "kernels/cuda/rnn/cells_args.h"
#include "kernels/cuda/rnn/family.h"
#include "kernels/rnn/costs.h"

namespace thaw::impl::gpu {
namespace {

Status GruStep(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const CellSizes sizes, CheckGruInputs(context));
  const Tensor& old = context.input(kGruHidden);
  const auto multiply = [&](const Tensor& h, int weights, const Tensor& sums) {
    const WeightHalves halves(context.input(weights), sizes.inputs);
    MultiplyMatrices(gpu, context.input(kGruX), halves.from_x, sums);
    MultiplyMatrices(gpu, h, halves.from_h, sums, {.accumulates = true});
  };
  const Tensor gates = gpu.Allocate(DType::kFloat, {sizes.batch, 2 * sizes.units});
  Tensor& candidate = context.Allocate(2, old.shape());
  Tensor& hidden = context.Allocate(3, old.shape());
  GruGatesArgs args = {.stage = GruGatesArgs::Stage::kGates,
                       .batch = sizes.batch,
                       .units = sizes.units,
                       .old_hidden = gpu.In<float>(old),
                       .gates = gpu.In<float>(gates),
                       .bias = gpu.In<float>(context.input(kGateBias)),
                       .reset = gpu.Out<float>(context.Allocate(0, old.shape())),
                       .update = gpu.Out<float>(context.Allocate(1, old.shape())),
                       .candidate = gpu.Out<float>(candidate),
                       .hidden = gpu.Out<float>(hidden)};
  multiply(old, kGateWeights, gates);
  gpu.Launch(args);
  multiply(hidden, kCandidateWeights, candidate);
  args.stage = GruGatesArgs::Stage::kCandidate;
  args.bias = gpu.In<float>(context.input(kCandidateBias));
  gpu.Launch(args);
  return OkStatus();
}

Status GruStepBackward(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const CellSizes sizes, CheckGruInputs(context));
  const Tensor& d_x = context.Allocate(0, context.input(kGruX).shape());
  Tensor& d_old = context.Allocate(1, {sizes.batch, sizes.units});
  Tensor& d_candidate = context.Allocate(2, d_old.shape());
  Tensor& d_gates = context.Allocate(3, {sizes.batch, 2 * sizes.units});
  const auto back_through = [&](int weights, const Tensor& d_sums, bool accumulates) {
    const WeightHalves halves(context.input(weights), sizes.inputs);
    const ProductForm form = {.transposes_b = true, .accumulates = accumulates};
    MultiplyMatrices(gpu, d_sums, halves.from_x, d_x, form);
    MultiplyMatrices(gpu, d_sums, halves.from_h, d_old, form);
  };
  const auto input = [&](GruInput which) { return gpu.In<float>(context.input(which)); };
  GruGatesBackwardArgs args = {.stage = GruGatesArgs::Stage::kCandidate,
                               .batch = sizes.batch,
                               .units = sizes.units,
                               .old_hidden = input(kGruHidden),
                               .reset = input(kGruReset),
                               .update = input(kGruUpdate),
                               .candidate = input(kGruCandidate),
                               .hidden_grad = input(kGruGradient),
                               .candidate_grad = gpu.Out<float>(d_candidate),
                               .gate_grads = gpu.Out<float>(d_gates),
                               .old_hidden_grad = gpu.Out<float>(d_old)};
  gpu.Launch(args);
  back_through(kCandidateWeights, d_candidate, false);
  args.stage = GruGatesArgs::Stage::kGates;
  gpu.Launch(args);
  back_through(kGateWeights, d_gates, true);
  return OkStatus();
}

HiddenBytes GruGateBytes(const OpCall& call, std::span<const Shape> inputs, int /*threads*/) {
  const CellSizes sizes = ForecastCell(call, inputs);
  return {.scratch = int64_t{sizeof(float)} * sizes.batch * 2 * sizes.units};
}

}  // namespace

void RegisterGruKernels(Registry& registry) {
  GpuOp(registry, "GRUBlockCell").Hides(GruGateBytes).Kernel(GruStep);
  GpuOp(registry, "GRUBlockCellGrad").Kernel(GruStepBackward);
}

}  // namespace thaw::impl::gpu
