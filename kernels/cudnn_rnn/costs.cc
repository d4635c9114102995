#include "kernels/cudnn_rnn/costs.h"

#include <algorithm>

#include "kernels/cudnn_rnn/reserve.h"
#include "kernels/rnn/costs.h"

namespace thaw::impl {
namespace {

int64_t ComputeBytes(const OpCall& call) { return SizeOf(WidenHalves(call.attrs.Type("T"))); }

// The matrices are packed a layer at a time.
int64_t LargestLayer(const RnnLayout& layout) {
  const auto elements = [&](int64_t cell) {
    return layout.Projection(cell).end() - layout.InputWeights(cell).offset;
  };
  return layout.directions * std::max(elements(0), elements(layout.cells() - 1));
}

}  // namespace

double RnnForwardFlops(const OpCall& call, std::span<const Shape> inputs,
                       std::span<const Shape> /*outputs*/) {
  const StatusOr<RnnSetup> setup = RnnSetup::Forecast(call, inputs);
  return setup.ok() ? 2.0 * setup->batch.rows() * setup->layout.InputBiases(0).offset : 0;
}

double RnnBackwardFlops(const OpCall& call, std::span<const Shape> inputs,
                        std::span<const Shape> outputs) {
  return 2 * RnnForwardFlops(call, inputs, outputs);
}

// Each row has a packed input and output, and a layer's gates unless the reserve space has them.
HiddenBytes RnnForwardHiddenBytes(const OpCall& call, std::span<const Shape> inputs,
                                  int /*threads*/) {
  const StatusOr<RnnSetup> setup = RnnSetup::Forecast(call, inputs);
  if (!setup.ok()) return {};
  const RnnLayout& layout = setup->layout;
  const int64_t columns = layout.inputs + setup->output_width() +
                          (setup->is_training ? 0 : layout.directions * setup->gate_width());
  const int64_t reserve = setup->is_training ? ReserveSize(*setup) : 0;
  const int64_t wide_reserve = kHalves.contains(call.attrs.Type("T")) ? reserve : 0;
  const int64_t scratch = setup->batch.rows() * columns + LargestLayer(layout) + wide_reserve;
  return {.scratch = ComputeBytes(call) * scratch + WidenedBytes(call, inputs),
          .kept = reserve * static_cast<int64_t>(SizeOf(call.attrs.Type("T")))};
}

// Each row has a packed input, and the gradients of one layer's input, gates and output.
HiddenBytes RnnBackwardHiddenBytes(const OpCall& call, std::span<const Shape> inputs,
                                   int /*threads*/) {
  const StatusOr<RnnSetup> setup = RnnSetup::Forecast(call, inputs);
  if (!setup.ok()) return {};
  const RnnLayout& layout = setup->layout;
  const int64_t gates = (layout.mode == RnnMode::kGru ? 2 : 1) * setup->gate_width();
  const int64_t columns = layout.inputs + std::max(layout.inputs, setup->output_width()) +
                          layout.directions * (gates + layout.projection);
  const int64_t scratch = setup->batch.rows() * columns + LargestLayer(layout);
  return {.scratch = ComputeBytes(call) * scratch + WidenedBytes(call, inputs)};
}

}  // namespace thaw::impl
