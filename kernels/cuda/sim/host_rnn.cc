#include "kernels/cuda/sim/host_rnn.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace thaw::impl::gpu::sim {
namespace {

using Numbers = std::vector<double>;

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

// y += W x + b. A part with a bias but no matrix passes x on.
void AddAffine(const RnnPart& part, const Numbers& weights, const double* x, double* y) {
  for (int64_t row = 0; row < part.rows; ++row) {
    double sum = (part.bias >= 0 ? weights[part.bias + row] : 0) + (part.matrix < 0 ? x[row] : 0);
    for (int64_t k = 0; k < part.columns; ++k)
      sum += weights[part.matrix + row * part.columns + k] * x[k];
    y[row] += sum;
  }
}

void AddInputGradient(const RnnPart& part, const Numbers& weights, const double* d_y, double* d_x) {
  for (int64_t row = 0; row < part.rows; ++row) {
    if (part.matrix < 0) d_x[row] += d_y[row];
    for (int64_t k = 0; k < part.columns; ++k)
      d_x[k] += weights[part.matrix + row * part.columns + k] * d_y[row];
  }
}

void AddPartGradient(const RnnPart& part, const double* x, const double* d_y, Numbers& d_weights) {
  for (int64_t row = 0; row < part.rows; ++row) {
    if (part.bias >= 0) d_weights[part.bias + row] += d_y[row];
    for (int64_t k = 0; k < part.columns; ++k)
      d_weights[part.matrix + row * part.columns + k] += d_y[row] * x[k];
  }
}

struct StepRecord {
  double* gates;
  double* inner;  // An LSTM's c. A GRU's recurrent term of its candidate, and later its gradient.
  double* h;
  double* unprojected;
  double* d_h;  // Only with a projection.
};

// One real step of one sequence in one cell.
struct HostStep {
  int64_t cell;
  int64_t row;     // In the sequences.
  int64_t column;  // Of its h in the layer's output.
  int64_t state;   // Its row in the states.
  StepRecord now;
  StepRecord before;  // Null in the first step.
};

StepRecord RecordAt(HostRnnRun& run, int64_t cell, int64_t row) {
  const HostNetwork& net = run.network;
  double* gates =
      &run.records[(cell * run.steps * std::ssize(run.lengths) + row) * net.record_width()];
  double* h = gates + (net.gates() + 1) * net.units;
  if (!net.is_projected()) return {gates, h - net.units, h, h, nullptr};
  return {gates, h - net.units, h, h + net.hidden, h + net.hidden + net.units};
}

std::vector<HostStep> StepsOfLayer(HostRnnRun& run, int64_t layer) {
  const HostNetwork& net = run.network;
  const int64_t batch = std::ssize(run.lengths);
  std::vector<HostStep> steps;
  for (int64_t direction = 0; direction < net.directions; ++direction) {
    const int64_t cell = layer * net.directions + direction;
    for (int64_t sequence = 0; sequence < batch; ++sequence) {
      const int64_t length = run.lengths[sequence];
      for (int64_t i = 0; i < length; ++i) {
        const int64_t row = (direction == 0 ? i : length - 1 - i) * batch + sequence;
        steps.push_back({cell, row, direction * net.hidden, cell * batch + sequence,
                         RecordAt(run, cell, row), i > 0 ? steps.back().now : StepRecord{}});
      }
    }
  }
  return steps;
}

int64_t InputWidth(const HostNetwork& net, int64_t layer) {
  return layer == 0 ? net.inputs : net.directions * net.hidden;
}

void DropOut(const HostRnnRun& run, int64_t layer, Numbers& values) {
  if (run.dropout == 0 || layer == run.network.layers - 1) return;
  for (size_t i = 0; i < values.size(); ++i) {
    uint64_t bits = run.dropout_seed;
    for (const uint64_t word : {static_cast<uint64_t>(layer), uint64_t{i}, uint64_t{0}}) {
      bits = ((bits ^ (bits >> 31)) + word) * 0xD6E8FEB86659FD93;
    }
    const bool is_kept = static_cast<double>(bits >> 11) * 0x1p-53 >= run.dropout;
    values[i] *= is_kept ? 1 / (1 - run.dropout) : 0;
  }
}

Numbers OutputOfLayer(HostRnnRun& run, int64_t layer) {
  const int64_t width = InputWidth(run.network, 1);
  Numbers values(run.steps * run.lengths.size() * width);
  for (const HostStep& step : StepsOfLayer(run, layer)) {
    std::copy_n(step.now.h, run.network.hidden, &values[step.row * width + step.column]);
  }
  DropOut(run, layer, values);
  return values;
}

// The last layer's h is not taken from the reserve space, so that a wrong `y` shows.
void RecordOutput(HostRnnRun& run, const Numbers& y) {
  for (const HostStep& step : StepsOfLayer(run, run.network.layers - 1)) {
    std::copy_n(&y[step.row * InputWidth(run.network, 1) + step.column], run.network.hidden,
                step.now.h);
  }
}

void StepForward(const HostNetwork& net, const Numbers& weights, const HostStep& step,
                 const double* x, double* h, double* c) {
  const int64_t n = net.units;
  Numbers a(net.gates() * n);
  Numbers r(a.size());
  for (int64_t gate = 0; gate < net.gates(); ++gate) {
    AddAffine(net.part(step.cell, gate), weights, x, &a[gate * n]);
    AddAffine(net.part(step.cell, net.gates() + gate), weights, h, &r[gate * n]);
  }
  for (int64_t u = 0; u < n; ++u) {
    const auto sum = [&](int64_t gate) { return a[gate * n + u] + r[gate * n + u]; };
    double* g = step.now.gates + u;
    double& result = step.now.unprojected[u];
    if (net.cell == DnnCell::kLstm) {
      for (const int64_t gate : {0, 1, 3}) g[gate * n] = Logistic(sum(gate));
      g[2 * n] = std::tanh(sum(2));
      step.now.inner[u] = c[u] = g[n] * c[u] + g[0] * g[2 * n];
      result = g[3 * n] * std::tanh(c[u]);
    } else if (net.cell == DnnCell::kGru) {
      for (const int64_t gate : {0, 1}) g[gate * n] = Logistic(sum(gate));
      step.now.inner[u] = r[2 * n + u];
      g[2 * n] = std::tanh(a[2 * n + u] + g[0] * r[2 * n + u]);
      result = (1 - g[n]) * g[2 * n] + g[n] * h[u];
    } else {
      result = g[0] = net.cell == DnnCell::kTanh ? std::tanh(sum(0)) : std::max(sum(0), 0.0);
    }
  }
  if (net.is_projected()) {
    std::fill_n(step.now.h, net.hidden, 0);
    AddAffine(net.part(step.cell, 2 * net.gates()), weights, step.now.unprojected, step.now.h);
  }
  std::copy_n(step.now.h, net.hidden, h);
}

// The gradient of a gate's term from h, after StepBackward.
const double* RecurrentGradient(const HostNetwork& net, const StepRecord& record, int64_t gate) {
  return net.cell == DnnCell::kGru && gate == 2 ? record.inner : record.gates + gate * net.units;
}

const double* OldH(const HostNetwork& net, const HostStep& step, const HostSequences& first) {
  return step.before.h != nullptr ? step.before.h : &first.h[step.state * net.hidden];
}

// Turns `d_h` and `d_c` into the gradients of the step before.
void StepBackward(const HostNetwork& net, const Numbers& weights, const HostStep& step,
                  const HostSequences& first, double* d_h, double* d_c) {
  const int64_t n = net.units;
  Numbers d_result(n);
  if (net.is_projected()) {
    std::copy_n(d_h, net.hidden, step.now.d_h);
    AddInputGradient(net.part(step.cell, 2 * net.gates()), weights, d_h, d_result.data());
  } else {
    std::copy_n(d_h, n, d_result.begin());
  }
  std::fill_n(d_h, net.hidden, 0);
  for (int64_t u = 0; u < n; ++u) {
    double* g = step.now.gates + u;
    const double d = d_result[u];
    if (net.cell == DnnCell::kLstm) {
      const double old =
          step.before.h != nullptr ? step.before.inner[u] : first.c[step.state * n + u];
      const double squashed = std::tanh(step.now.inner[u]);
      const double d_state = d_c[u] + d * g[3 * n] * (1 - squashed * squashed);
      const double input = g[0];
      d_c[u] = d_state * g[n];
      g[0] *= (1 - input) * d_state * g[2 * n];
      g[n] *= (1 - g[n]) * d_state * old;
      g[2 * n] = (1 - g[2 * n] * g[2 * n]) * d_state * input;
      g[3 * n] *= (1 - g[3 * n]) * d * squashed;
    } else if (net.cell == DnnCell::kGru) {
      const double d_candidate = d * (1 - g[n]) * (1 - g[2 * n] * g[2 * n]);
      const double reset = g[0];
      d_h[u] = d * g[n];
      g[0] *= (1 - reset) * d_candidate * step.now.inner[u];
      g[n] *= (1 - g[n]) * d * (OldH(net, step, first)[u] - g[2 * n]);
      g[2 * n] = d_candidate;
      step.now.inner[u] = d_candidate * reset;
    } else if (net.cell == DnnCell::kTanh) {
      g[0] = d * (1 - step.now.h[u] * step.now.h[u]);
    } else {
      g[0] = step.now.h[u] > 0 ? d : 0;
    }
  }
  for (int64_t gate = 0; gate < net.gates(); ++gate) {
    AddInputGradient(net.part(step.cell, net.gates() + gate), weights,
                     RecurrentGradient(net, step.now, gate), d_h);
  }
}

}  // namespace

void HostNetwork::LayOutWeights(bool is_shuffled) {
  parts.assign(cells() * parts_per_cell(), {});
  std::vector<std::pair<int64_t*, int64_t>> blocks;
  std::vector<std::pair<int64_t*, int64_t>> biases;
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    const int64_t layer = i / parts_per_cell() / directions;
    const int64_t index = i % parts_per_cell();
    RnnPart& next = parts[i];
    if (index < 2 * gates()) {
      next = {units, index < gates() ? InputWidth(*this, layer) : hidden};
      if (index < gates() && layer == 0 && skips_input) next.columns = 0;
      biases.emplace_back(&next.bias, units);
    } else if (is_projected()) {
      next = {hidden, units};
    }
    if (next.columns > 0) blocks.emplace_back(&next.matrix, next.rows * next.columns);
  }
  blocks.insert(blocks.end(), biases.begin(), biases.end());
  if (is_shuffled) std::ranges::reverse(blocks);
  weight_count = 0;
  for (const auto& [offset, size] : blocks) {
    *offset = weight_count;
    weight_count += size + (is_shuffled ? 5 : 0);
  }
}

HostSequences RunRnnForward(HostRnnRun& run, const Numbers& weights, const HostSequences& x) {
  const HostNetwork& net = run.network;
  HostSequences y = x;
  for (int64_t layer = 0; layer < net.layers; ++layer) {
    for (const HostStep& step : StepsOfLayer(run, layer)) {
      StepForward(net, weights, step, &y.values[step.row * InputWidth(net, layer)],
                  &y.h[step.state * net.hidden], &y.c[step.state * net.units]);
    }
    y.values = OutputOfLayer(run, layer);
  }
  return y;
}

HostSequences RunRnnBackward(HostRnnRun& run, const Numbers& weights, const HostSequences& y,
                             const HostSequences& d_y) {
  const HostNetwork& net = run.network;
  RecordOutput(run, y.values);
  HostSequences d = d_y;
  for (int64_t layer = net.layers - 1; layer >= 0; --layer) {
    DropOut(run, layer, d.values);
    Numbers d_x(run.steps * run.lengths.size() * InputWidth(net, layer));
    std::vector<HostStep> steps = StepsOfLayer(run, layer);
    std::ranges::reverse(steps);
    for (const HostStep& step : steps) {
      double* d_h = &d.h[step.state * net.hidden];
      for (int64_t i = 0; i < net.hidden; ++i)
        d_h[i] += d.values[step.row * InputWidth(net, 1) + step.column + i];
      StepBackward(net, weights, step, y, d_h, &d.c[step.state * net.units]);
      for (int64_t gate = 0; gate < net.gates(); ++gate) {
        AddInputGradient(net.part(step.cell, gate), weights, step.now.gates + gate * net.units,
                         &d_x[step.row * InputWidth(net, layer)]);
      }
    }
    d.values = std::move(d_x);
  }
  return d;
}

void AddRnnWeightGradients(HostRnnRun& run, const HostSequences& x, const Numbers& y,
                           Numbers& d_weights) {
  const HostNetwork& net = run.network;
  RecordOutput(run, y);
  for (int64_t layer = 0; layer < net.layers; ++layer) {
    const Numbers input = layer == 0 ? x.values : OutputOfLayer(run, layer - 1);
    for (const HostStep& step : StepsOfLayer(run, layer)) {
      for (int64_t gate = 0; gate < net.gates(); ++gate) {
        AddPartGradient(net.part(step.cell, gate), &input[step.row * InputWidth(net, layer)],
                        step.now.gates + gate * net.units, d_weights);
        AddPartGradient(net.part(step.cell, net.gates() + gate), OldH(net, step, x),
                        RecurrentGradient(net, step.now, gate), d_weights);
      }
      if (net.is_projected())
        AddPartGradient(net.part(step.cell, 2 * net.gates()), step.now.unprojected, step.now.d_h,
                        d_weights);
    }
  }
}

}  // namespace thaw::impl::gpu::sim
