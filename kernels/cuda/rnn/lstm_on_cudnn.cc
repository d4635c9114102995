#include "kernels/cuda/rnn/lstm_on_cudnn.h"

#include <algorithm>

#include "kernels/cuda/array/copy.h"
#include "kernels/cuda/rnn/cell_products.h"
#include "kernels/cuda/rnn/network_run.h"

namespace thaw::impl::gpu {

Tensor OpaqueLstmBuffer(Gpu& gpu, const LstmCell& cell, const Tensor& weights, const Tensor& bias) {
  const int64_t units = cell.units;
  const RnnLayout layout = {.inputs = weights.dim(0) - units, .units = units};
  Tensor params = gpu.Zeros(weights.dtype(), {layout.size()});
  const auto place = [&](const Tensor& gate_rows, const RnnBlock& all) {
    const int64_t firsts[] = {0, cell.forget_column(), cell.candidate_column(),
                              cell.output_column()};
    for (int64_t gate = 0; gate < layout.gates(); ++gate) {
      const RnnBlock block = layout.Gate(all, gate);
      CopyElements(gate_rows, firsts[gate] * block.columns, params, block.offset, block.size());
    }
  };
  const WeightHalves halves(weights, layout.inputs);
  place(Transposed(gpu, halves.from_x, {1, 0}), layout.InputWeights(0));
  place(Transposed(gpu, halves.from_h, {1, 0}), layout.RecurrentWeights(0));
  place(bias, layout.InputBiases(0));
  if (cell.forget_bias != 0) {
    Tensor forget = params.View(layout.Gate(layout.RecurrentBiases(0), 1).offset, {units});
    Fill(gpu, forget, Convert(Tensor::Scalar(cell.forget_bias), params.dtype()));
  }
  return params;
}

void RunLstmOnCudnn(KernelContext& context, const LstmCall& call, const Tensor& params) {
  Gpu& gpu = Gpu::Of(context);
  const auto [steps, batch, inputs, units] = call.sizes;
  const int64_t size = batch * units;
  const NetworkConfig config = {.layout = {.inputs = inputs, .units = units},
                                .dtype = params.dtype()};
  SequencesAndStates values = {.h = call.old_hidden, .c = call.old_state};
  Tensor hidden;
  for (int64_t first = 0; first < call.live_steps; first += kDnnMostSteps) {
    const int64_t count = std::min(kDnnMostSteps, call.live_steps - first);
    const NetworkRun run(gpu, config, {count, std::vector<int32_t>(batch, count)},
                         [] { return 0; });
    values.sequences = call.x.View(first * batch * inputs, {count, batch, inputs});
    values = run.Forward(values, run.Cleaned(values), params, nullptr);
    if (count == steps) {
      hidden = values.sequences;
    } else {
      if (first == 0) hidden = gpu.Zeros(params.dtype(), {steps, batch, units});
      CopyElements(values.sequences, 0, hidden, first * size, count * size);
    }
  }
  // The outputs that nothing reads need only a shape.
  for (int i = 0; i < context.num_outputs(); ++i) context.SetOutput(i, hidden);
  Tensor& states = context.SetOutput(1, gpu.Zeros(params.dtype(), hidden.shape()));
  CopyElements(values.c, 0, states, (call.live_steps - 1) * size, size);
}

}  // namespace thaw::impl::gpu
