// The stand-ins for the calls that run a recurrent network. They leave padding unwritten, and as
// cuDNN might, give nonsense rather than an error for the reserve space of another batch.
#include <algorithm>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "kernels/cuda/launch/elements.h"
#include "kernels/cuda/sim/dnn_rnn.h"

namespace thaw::impl::gpu::sim {
namespace {

enum class RnnStage : uint64_t { kForward = 0x5EE0F0, kBackwardData, kBackwardWeights };

// It starts the reserve space, and the records follow.
struct ReserveStamp {
  RnnStage stage;  // The last call that wrote here.
  uint64_t batch;  // A hash of the sizes and lengths.
  uint64_t dropout_seed;
  uint64_t unused;
};

std::vector<double> ReadNumbers(DnnType type, const void* data, int64_t count) {
  std::vector<double> numbers(count);
  const DType dtype = DTypeOf(type);
  for (int64_t i = 0; data != nullptr && i < count; ++i) {
    numbers[i] =
        type == DnnType::kDouble ? Load<double>(data, dtype, i) : Load<float>(data, dtype, i);
  }
  return numbers;
}

void WriteNumbers(DnnType type, const double* numbers, int64_t count, void* data,
                  int64_t first = 0) {
  const DType dtype = DTypeOf(type);
  for (int64_t i = 0; data != nullptr && i < count; ++i) {
    if (type == DnnType::kDouble) {
      Store(data, dtype, first + i, numbers[i]);
    } else {
      Store(data, dtype, first + i, static_cast<float>(numbers[i]));
    }
  }
}

int64_t RecordCount(const OpaqueDnnRnn& rnn, const OpaqueDnnSequences& x) {
  return rnn.network.cells() * x.rows() * rnn.network.record_width();
}

struct TempSpaces {
  size_t workspace_bytes;
  void* workspace;
  size_t reserve_bytes;
  void* reserve;
};

// Checks what the three calls share, and keeps copies of it for their queued work.
class RnnPass {
 public:
  RnnPass(DnnHandle handle, DnnRnn rnn, DnnPurpose purpose, const int32_t* lengths, DnnSequences x,
          DnnSequences y, size_t weight_bytes, const void* weights, const TempSpaces& spaces)
      : handle_(handle),
        rnn_(*rnn),
        x_(*x),
        y_width_(y->width),
        lengths_(lengths),
        spaces_(spaces) {
    size_t workspace_bytes = 0;
    size_t reserve_bytes = 0;
    GetRNNTempSpaceSizes(handle, rnn, purpose, x, &workspace_bytes, &reserve_bytes);
    Require(y->type == x->type && y->layout == x->layout && y->steps == x->steps &&
                y->lengths == x->lengths && y->width == net().directions * net().hidden,
            "yDesc does not suit xDesc and the network");
    Require(weight_bytes >= rnn->weight_bytes(), "the weight space is too small");
    Require(spaces.workspace_bytes >= workspace_bytes, "the workspace is too small");
    Require(spaces.reserve_bytes >= reserve_bytes, "the reserve space is too small");
    RequireOnDevice(handle, lengths, x->lengths.size() * sizeof(int32_t), "devSeqLengths", 4);
    RequireOnDevice(handle, weights, weight_bytes, "weightSpace");
    RequireOnDevice(handle, spaces.workspace, spaces.workspace_bytes, "workSpace");
    RequireOnDevice(handle, spaces.reserve, spaces.reserve_bytes, "reserveSpace");
    if (purpose == DnnPurpose::kTraining) dropout_ = *rnn->dropout;
  }

  const HostNetwork& net() const { return rnn_.network; }
  int64_t y_width() const { return y_width_; }

  void RequireSequences(const void* data, int64_t width, const char* what) const {
    RequireOnDevice(handle_, data, x_.rows() * width * BytesOf(rnn_.type), what);
  }

  // Null stands for zeros, or for a result that is not wanted.
  void RequireStates(DnnTensor shape, int64_t width,
                     std::initializer_list<const void*> states) const {
    const int batch = static_cast<int>(x_.lengths.size());
    const int columns = static_cast<int>(width);
    Require(shape != nullptr && shape->type == rnn_.type &&
                shape->sizes == std::vector{static_cast<int>(net().cells()), batch, columns} &&
                shape->strides == std::vector{batch * columns, columns, 1},
            "a descriptor of states is not a packed [cells, batch, width]");
    for (const void* data : states) {
      if (data != nullptr)
        RequireOnDevice(handle_, data, StateCount(width) * BytesOf(rnn_.type), "a state");
    }
  }

  // The rest is for queued work.
  HostRnnRun Begin() const {
    if (!std::equal(x_.lengths.begin(), x_.lengths.end(), lengths_)) {
      throw std::runtime_error("devSeqLengths differs from the lengths in the data descriptor");
    }
    std::memset(spaces_.workspace, kPoison, spaces_.workspace_bytes);
    return {net(),         x_.steps, x_.lengths,
            dropout_.rate, 0,        std::vector<double>(RecordCount(rnn_, x_))};
  }

  uint64_t DrawSeed() const { return dropout_.rate > 0 ? ++*dropout_.state : 0; }

  HostRnnRun Resume(RnnStage previous) const {
    HostRnnRun run = Begin();
    const auto& stamp = *static_cast<const ReserveStamp*>(spaces_.reserve);
    if (stamp.batch != BatchHash()) {
      std::ranges::fill(run.records, std::numeric_limits<double>::quiet_NaN());
      return run;
    }
    if (stamp.stage != previous) {
      throw std::runtime_error(
          "a reserve space must go through cudnnRNNForward, cudnnRNNBackwardData_v8 and "
          "cudnnRNNBackwardWeights_v8 once each, in that order");
    }
    run.dropout_seed = stamp.dropout_seed;
    run.records = ReadNumbers(rnn_.compute, &stamp + 1, std::ssize(run.records));
    return run;
  }

  void Keep(const HostRnnRun& run, RnnStage stage) const {
    auto* stamp = static_cast<ReserveStamp*>(spaces_.reserve);
    *stamp = {stage, BatchHash(), run.dropout_seed, 0};
    WriteNumbers(rnn_.compute, run.records.data(), std::ssize(run.records), stamp + 1);
  }

  std::vector<double> ReadWeights(const void* weights) const {
    return ReadNumbers(rnn_.type, weights, net().weight_count);
  }
  void WriteWeights(const std::vector<double>& numbers, void* weights) const {
    WriteNumbers(rnn_.type, numbers.data(), std::ssize(numbers), weights);
  }

  HostSequences Read(const void* values, int64_t width, const void* h, const void* c) const {
    const std::vector<double> stored = ReadNumbers(rnn_.type, values, x_.rows() * width);
    HostSequences read = {stored, ReadNumbers(rnn_.type, h, StateCount(net().hidden)),
                          ReadNumbers(rnn_.type, has_c() ? c : nullptr, StateCount(net().units))};
    for (int64_t row = 0; row < x_.rows(); ++row) {
      std::copy_n(&stored[StoredRow(row) * width], width, &read.values[row * width]);
    }
    return read;
  }

  void Write(const HostSequences& results, void* values, void* h, void* c) const {
    const int64_t width = std::ssize(results.values) / x_.rows();
    const int64_t batch = std::ssize(x_.lengths);
    for (int64_t row = 0; row < x_.rows(); ++row) {
      if (row / batch >= x_.lengths[row % batch]) continue;
      WriteNumbers(rnn_.type, &results.values[row * width], width, values, StoredRow(row) * width);
    }
    WriteNumbers(rnn_.type, results.h.data(), std::ssize(results.h), h);
    WriteNumbers(rnn_.type, results.c.data(), std::ssize(results.c), has_c() ? c : nullptr);
  }

  bool has_c() const { return net().cell == DnnCell::kLstm; }

 private:
  int64_t StateCount(int64_t width) const { return net().cells() * std::ssize(x_.lengths) * width; }

  int64_t StoredRow(int64_t row) const {
    const int64_t batch = std::ssize(x_.lengths);
    return x_.layout == DnnSequenceLayout::kTimeMajorPadded ? row
                                                            : row % batch * x_.steps + row / batch;
  }

  uint64_t BatchHash() const {
    uint64_t hash = net().weight_count * 65599 + x_.steps;
    for (const int length : x_.lengths) hash = hash * 1000003 + length;
    return hash;
  }

  DnnHandle handle_;
  OpaqueDnnRnn rnn_;
  OpaqueDnnSequences x_;
  int64_t y_width_;
  const int32_t* lengths_;
  TempSpaces spaces_;
  OpaqueDnnDropout dropout_;
};

}  // namespace

void GetRNNTempSpaceSizes(DnnHandle /*handle*/, DnnRnn rnn, DnnPurpose purpose, DnnSequences x,
                          size_t* workspace, size_t* reserve) {
  const HostNetwork& net = rnn->network;
  Require(net.layers > 0 && x->steps > 0, "a descriptor is not set");
  Require(x->type == rnn->type && x->width == net.inputs, "xDesc does not suit the network");
  Require(rnn->allows_padding, "a padded layout needs CUDNN_RNN_PADDED_IO_ENABLED");
  *workspace = x->rows() * net.directions * net.gates() * net.units * BytesOf(rnn->compute);
  *reserve = purpose == DnnPurpose::kTraining
                 ? sizeof(ReserveStamp) + RecordCount(*rnn, *x) * BytesOf(rnn->compute)
                 : 0;
}

void RNNForward(DnnHandle handle, DnnRnn rnn, DnnPurpose purpose, const int32_t* lengths,
                DnnSequences x_shape, const void* x, DnnSequences y_shape, void* y,
                DnnTensor h_shape, const void* hx, void* hy, DnnTensor c_shape, const void* cx,
                void* cy, size_t weight_bytes, const void* weights, size_t workspace_bytes,
                void* workspace, size_t reserve_bytes, void* reserve) {
  const RnnPass pass(handle, rnn, purpose, lengths, x_shape, y_shape, weight_bytes, weights,
                     {workspace_bytes, workspace, reserve_bytes, reserve});
  pass.RequireSequences(x, x_shape->width, "x");
  pass.RequireSequences(y, y_shape->width, "y");
  pass.RequireStates(h_shape, pass.net().hidden, {hx, hy});
  if (pass.has_c()) pass.RequireStates(c_shape, pass.net().units, {cx, cy});
  StreamOf(handle).Enqueue([=] {
    HostRnnRun run = pass.Begin();
    run.dropout_seed = pass.DrawSeed();
    pass.Write(
        RunRnnForward(run, pass.ReadWeights(weights), pass.Read(x, pass.net().inputs, hx, cx)), y,
        hy, cy);
    if (purpose == DnnPurpose::kTraining) pass.Keep(run, RnnStage::kForward);
  });
}

void RNNBackwardData_v8(DnnHandle handle, DnnRnn rnn, const int32_t* lengths, DnnSequences y_shape,
                        const void* y, const void* dy, DnnSequences x_shape, void* dx,
                        DnnTensor h_shape, const void* hx, const void* dhy, void* dhx,
                        DnnTensor c_shape, const void* cx, const void* dcy, void* dcx,
                        size_t weight_bytes, const void* weights, size_t workspace_bytes,
                        void* workspace, size_t reserve_bytes, void* reserve) {
  const RnnPass pass(handle, rnn, DnnPurpose::kTraining, lengths, x_shape, y_shape, weight_bytes,
                     weights, {workspace_bytes, workspace, reserve_bytes, reserve});
  pass.RequireSequences(y, y_shape->width, "y");
  pass.RequireSequences(dy, y_shape->width, "dy");
  pass.RequireSequences(dx, x_shape->width, "dx");
  pass.RequireStates(h_shape, pass.net().hidden, {hx, dhy, dhx});
  if (pass.has_c()) pass.RequireStates(c_shape, pass.net().units, {cx, dcy, dcx});
  StreamOf(handle).Enqueue([=] {
    HostRnnRun run = pass.Resume(RnnStage::kForward);
    pass.Write(RunRnnBackward(run, pass.ReadWeights(weights), pass.Read(y, pass.y_width(), hx, cx),
                              pass.Read(dy, pass.y_width(), dhy, dcy)),
               dx, dhx, dcx);
    pass.Keep(run, RnnStage::kBackwardData);
  });
}

void RNNBackwardWeights_v8(DnnHandle handle, DnnRnn rnn, DnnWeightGradients mode,
                           const int32_t* lengths, DnnSequences x_shape, const void* x,
                           DnnTensor h_shape, const void* hx, DnnSequences y_shape, const void* y,
                           size_t weight_bytes, void* d_weights, size_t workspace_bytes,
                           void* workspace, size_t reserve_bytes, void* reserve) {
  Require(mode == DnnWeightGradients::kAdd, "weight gradients can only be added",
          DnnStatus::kNotSupported);
  const RnnPass pass(handle, rnn, DnnPurpose::kTraining, lengths, x_shape, y_shape, weight_bytes,
                     d_weights, {workspace_bytes, workspace, reserve_bytes, reserve});
  pass.RequireSequences(x, x_shape->width, "x");
  pass.RequireSequences(y, y_shape->width, "y");
  pass.RequireStates(h_shape, pass.net().hidden, {hx});
  StreamOf(handle).Enqueue([=] {
    HostRnnRun run = pass.Resume(RnnStage::kBackwardData);
    std::vector<double> sums = pass.ReadWeights(d_weights);
    AddRnnWeightGradients(run, pass.Read(x, pass.net().inputs, hx, nullptr),
                          pass.Read(y, pass.y_width(), nullptr, nullptr).values, sums);
    pass.WriteWeights(sums, d_weights);
    pass.Keep(run, RnnStage::kBackwardWeights);
  });
}

}  // namespace thaw::impl::gpu::sim
