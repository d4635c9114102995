#include "kernels/rnn/costs.h"

#include <algorithm>

namespace thaw::impl {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

double GateFlops(const CellSizes& sizes, int gates) {
  return 2.0 * sizes.steps * sizes.batch * (sizes.inputs + sizes.units) * gates * sizes.units;
}

}  // namespace

CellSizes ForecastCell(const OpCall& call, std::span<const Shape> inputs) {
  const int x = call.input_range("x").first;
  return CellSizes::Of(inputs[x], inputs[x + 1], /*is_sequence=*/x == 1).value_or(CellSizes());
}

int64_t WidenedBytes(const OpCall& call, std::span<const Shape> inputs) {
  int64_t bytes = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (kHalves.contains(call.input_types[i])) bytes += kFloatBytes * inputs[i].num_elements();
  }
  return bytes;
}

double LstmFlops(const OpCall& call, std::span<const Shape> inputs,
                 std::span<const Shape> /*outputs*/) {
  return GateFlops(ForecastCell(call, inputs), 4);
}

double LstmBackwardFlops(const OpCall& call, std::span<const Shape> inputs,
                         std::span<const Shape> outputs) {
  return 2 * LstmFlops(call, inputs, outputs);
}

double GruFlops(const OpCall& call, std::span<const Shape> inputs,
                std::span<const Shape> /*outputs*/) {
  return GateFlops(ForecastCell(call, inputs), 3);
}

// The gates of some steps, and the packed weights or the joined inputs.
HiddenBytes LstmHiddenBytes(const OpCall& call, std::span<const Shape> inputs, int /*threads*/) {
  const auto [steps, batch, width, units] = ForecastCell(call, inputs);
  const int64_t rows = std::min(steps * batch, std::max(batch, kLstmRowsAhead));
  const bool is_sequence = call.input_range("x").first == 1;
  const int64_t floats = rows * 4 * units + (width + units) * (is_sequence ? 4 * units : batch);
  return {.scratch = kFloatBytes * floats + WidenedBytes(call, inputs)};
}

// For each row the gates' gradients, plain and packed, the old h and [x, h]; and the packed
// recurrent weights.
HiddenBytes LstmBackwardHiddenBytes(const OpCall& call, std::span<const Shape> inputs,
                                    int /*threads*/) {
  const auto [steps, batch, width, units] = ForecastCell(call, inputs);
  const int64_t floats = steps * batch * (10 * units + width) + 4 * units * units;
  return {.scratch = kFloatBytes * floats + WidenedBytes(call, inputs)};
}

// [x, h] and two gates.
HiddenBytes GruHiddenBytes(const OpCall& call, std::span<const Shape> inputs, int /*threads*/) {
  const CellSizes sizes = ForecastCell(call, inputs);
  return {.scratch = kFloatBytes * sizes.batch * (sizes.inputs + 3 * sizes.units)};
}

}  // namespace thaw::impl
