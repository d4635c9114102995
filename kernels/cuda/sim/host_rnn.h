// The arithmetic of the stand-in for cuDNN's recurrent calls: in double, a sequence and a step at
// a time. It shares nothing with the CPU kernels that it is tested against.
#ifndef THAW_KERNELS_CUDA_SIM_HOST_RNN_H_
#define THAW_KERNELS_CUDA_SIM_HOST_RNN_H_

#include <cstdint>
#include <vector>

#include "kernels/cuda/driver/dnn_rnn.h"

namespace thaw::impl::gpu::sim {

// Where a matrix and its bias start in the weight space, or -1 for one that does not exist.
struct RnnPart {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t matrix = -1;
  int64_t bias = -1;
};

struct HostNetwork {
  int64_t gates() const { return cell == DnnCell::kLstm ? 4 : (cell == DnnCell::kGru ? 3 : 1); }
  int64_t cells() const { return layers * directions; }
  bool is_projected() const { return hidden < units; }
  // Each W, each R, and the projection.
  int64_t parts_per_cell() const { return 2 * gates() + (cell == DnnCell::kLstm ? 1 : 0); }
  const RnnPart& part(int64_t of_cell, int64_t index) const {
    return parts[of_cell * parts_per_cell() + index];
  }
  // What one step of one cell records.
  int64_t record_width() const {
    return (gates() + 1) * units + hidden + (is_projected() ? units + hidden : 0);
  }

  // Sets `parts` and `weight_count`: all matrices and then all biases, or else backwards with gaps.
  void LayOutWeights(bool is_shuffled);

  DnnCell cell = DnnCell::kLstm;
  int64_t layers = 0;
  int64_t directions = 1;
  int64_t inputs = 0;
  int64_t units = 0;
  int64_t hidden = 0;
  bool skips_input = false;
  std::vector<RnnPart> parts;
  int64_t weight_count = 0;
};

// Sequences are [steps, batch, width] and states [cells, batch, width].
struct HostSequences {
  std::vector<double> values;
  std::vector<double> h;
  std::vector<double> c;
};

struct HostRnnRun {
  const HostNetwork& network;
  int64_t steps;
  const std::vector<int>& lengths;
  double dropout;
  uint64_t dropout_seed;
  std::vector<double> records;  // [cells, steps, batch, record_width]
};

HostSequences RunRnnForward(HostRnnRun& run, const std::vector<double>& weights,
                            const HostSequences& x);
// `y` has the outputs, but the first states. The records' gates give way to their gradients.
HostSequences RunRnnBackward(HostRnnRun& run, const std::vector<double>& weights,
                             const HostSequences& y, const HostSequences& d_y);
void AddRnnWeightGradients(HostRnnRun& run, const HostSequences& x, const std::vector<double>& y,
                           std::vector<double>& d_weights);

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_HOST_RNN_H_
