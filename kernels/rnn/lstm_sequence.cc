// An LSTM over a whole sequence.
//
// Only the product with the hidden state has to wait for the step before. The one with the
// inputs runs for many steps at once, so that its half of the weights is read only once.
//
// A step with a large recurrent matrix takes as long as that matrix takes to come from memory.
// So the units are cut into blocks, which a step finishes in turn. The weights that lead into a
// block from those already finished then serve two steps in one product: this step with the old
// hidden state, and the next with the new. The next step takes the blocks in the opposite order,
// and does the same with the other triangle of the matrix. Each reads little over half of it.
#include <algorithm>
#include <vector>

#include "core/packing_kernel.h"
#include "kernels/rnn/costs.h"
#include "kernels/rnn/lstm.h"
#include "kernels/rnn/ops.h"

namespace thaw::impl {
namespace {

// The weights from a range of the hidden state.
struct RecurrentRows {
  int64_t first;
  PackedMatrix weights;
};

// The weights of the four gates of some adjacent units.
struct UnitBlock {
  int64_t first;
  int64_t units;
  PackedMatrix from_inputs;
  RecurrentRows from_before;
  RecurrentRows from_itself;
  RecurrentRows from_after;
};

// The columns of units [first, first + count), as a matrix of four gates again.
Tensor GateColumns(const Tensor& all, int64_t first, int64_t count) {
  const int64_t units = all.shape().back() / 4;
  if (count == units) return all;
  const int64_t gates = all.size() / units;
  Tensor part(DType::kFloat, {gates / 4, 4 * count});
  for (int64_t gate = 0; gate < gates; ++gate) {
    CopyElements(all, gate * units + first, part, gate * count, count);
  }
  return part;
}

int64_t UnitsPerBlock(int64_t units) {
  // The recurrent matrix then has 24 MB. A smaller one mostly stays in a last-level cache.
  constexpr int64_t kMostUnitsUncut = 1254;
  // More blocks would save little reading, and each costs two meetings of the threads.
  constexpr int64_t kBlocks = 8;
  constexpr int64_t kWholePanels = 32;
  if (units <= kMostUnitsUncut) return units;
  return (units + kBlocks * kWholePanels - 1) / (kBlocks * kWholePanels) * kWholePanels;
}

std::vector<UnitBlock> PackUnitBlocks(const Tensor& weights, ThreadPool& pool) {
  const int64_t units = weights.dim(1) / 4;
  const int64_t inputs = weights.dim(0) - units;
  std::vector<UnitBlock> blocks;
  for (int64_t first = 0; first < units; first += UnitsPerBlock(units)) {
    const int64_t last = std::min(first + UnitsPerBlock(units), units);
    const Tensor columns = GateColumns(weights, first, last - first);
    const auto recurrent = [&](int64_t begin, int64_t end) {
      return RecurrentRows{begin,
                           PackedMatrix(RowsOf(columns, inputs + begin, end - begin), &pool)};
    };
    blocks.push_back({first, last - first, PackedMatrix(RowsOf(columns, 0, inputs), &pool),
                      recurrent(0, first), recurrent(first, last), recurrent(last, units)});
  }
  return blocks;
}

class SequenceRun {
 public:
  // The initial hidden state must lie just before `values.hidden`.
  SequenceRun(const LstmCall& call, std::span<const UnitBlock> blocks,
              const LstmValues<float>& values, ThreadPool& pool)
      : call_(call),
        blocks_(blocks),
        values_(values),
        pool_(pool),
        batch_(call.sizes.batch),
        stretch_(std::clamp<int64_t>(kLstmRowsAhead / batch_, 1, call.live_steps)),
        gates_(DType::kFloat, {stretch_, batch_, 4 * call.sizes.units}) {}

  void Run() {
    for (int64_t first = 0; first < call_.live_steps; first += stretch_) {
      const int64_t end = std::min(first + stretch_, call_.live_steps);
      for (const UnitBlock& block : blocks_) StartGates(block, first, end);
      for (int64_t step = first; step < end; ++step) {
        const bool is_forwards = (step - first) % 2 == 0;
        for (size_t i = 0; i < blocks_.size(); ++i) {
          const UnitBlock& block = blocks_[is_forwards ? i : blocks_.size() - 1 - i];
          AddRecurrent(block, is_forwards ? block.from_before : block.from_after, step,
                       std::min<int64_t>(2, end - step));
          AddRecurrent(block, block.from_itself, step, 1);
          Finish(block, step);
        }
      }
    }
  }

 private:
  // [steps, batch, 4 * block.units]
  float* GatesOf(const UnitBlock& block, int64_t step) {
    return gates_.data<float>() +
           4 * batch_ * (stretch_ * block.first + step % stretch_ * block.units);
  }

  // Also adds what a step before `first` would have.
  void StartGates(const UnitBlock& block, int64_t first, int64_t end) {
    const Tensor bias = GateColumns(call_.bias, block.first, block.units);
    Gemm(RowsOf(call_.x, first * batch_, (end - first) * batch_), block.from_inputs,
         {.data = GatesOf(block, first),
          .row_stride = bias.size(),
          .epilogue = {.bias = bias.data<float>()}},
         &pool_);
    AddRecurrent(block, block.from_after, first, 1);
  }

  void AddRecurrent(const UnitBlock& block, const RecurrentRows& rows, int64_t step,
                    int64_t steps) {
    if (rows.weights.rows() == 0) return;
    const int64_t units = call_.sizes.units;
    const MatrixView hidden = {.data = values_.hidden + (step - 1) * batch_ * units + rows.first,
                               .rows = steps * batch_,
                               .columns = rows.weights.rows(),
                               .row_stride = units};
    Gemm(hidden, rows.weights,
         {.data = GatesOf(block, step), .row_stride = 4 * block.units, .accumulate = true}, &pool_);
  }

  void Finish(const UnitBlock& block, int64_t step) {
    const int64_t size = call_.old_state.size();
    const float* old_state =
        step == 0 ? call_.old_state.data<float>() : values_.state + (step - 1) * size;
    StepLstmUnits(call_, block.first, block.units, GatesOf(block, step), old_state,
                  values_ + step * size, pool_);
  }

  const LstmCall& call_;
  std::span<const UnitBlock> blocks_;
  LstmValues<float> values_;
  ThreadPool& pool_;
  int64_t batch_;
  int64_t stretch_;  // The steps whose gates are held at once.
  Tensor gates_;
};

class LstmSequence final : public LstmKernel, public PackingKernel {
 public:
  using LstmKernel::LstmKernel;

  Status Prepare(PrepareContext& context) override {
    THAW_RETURN_IF_ERROR(LstmKernel::Prepare(context));
    const int index = InputIndex(kWeights);
    const Tensor* weights = context.constant(index);
    // Run says what is wrong with other shapes.
    if (weights != nullptr && weights->rank() == 2 && weights->dim(1) % 4 == 0 &&
        weights->dim(1) / 4 <= weights->dim(0)) {
      blocks_ = context.Derive<std::vector<UnitBlock>>(
          index, "", [&] { return PackUnitBlocks(*weights, context.pool()); });
      context.ReleaseConstant(index);
    }
    return OkStatus();
  }

  PackedWeights ForecastPacking(const KernelContext& context) const override {
    const int index = InputIndex(kWeights);
    return {index, static_cast<int64_t>(context.input(index).bytes())};
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const LstmCall call, ReadInputs(context));
    const auto [steps, batch, inputs, units] = call.sizes;
    const int64_t size = call.old_state.size();
    Tensor hiddens(DType::kFloat, {steps + 1, batch, units});
    CopyElements(call.old_hidden, 0, hiddens, 0, size);
    const LstmValues<float> values =
        SetLstmOutputs(context, hiddens.View(size, {steps, batch, units}), call.live_steps * size);
    if (call.live_steps == 0) return OkStatus();
    if (blocks_ != nullptr) {
      SequenceRun(call, *blocks_, values, context.pool()).Run();
    } else {
      SequenceRun(call, PackUnitBlocks(call.weights, context.pool()), values, context.pool()).Run();
    }
    return OkStatus();
  }

 private:
  std::shared_ptr<const std::vector<UnitBlock>> blocks_;
};

Status LstmSequenceGradient(GradientContext& context) {
  const std::string_view op =
      context.call().op->name == "BlockLSTM" ? "BlockLSTMGrad" : "BlockLSTMGradV2";
  THAW_ASSIGN_OR_RETURN(const auto grads, BackpropagateLstm(context, op, context.num_outputs()));
  for (int i = 0; i < LstmKernel::kInputCount; ++i) context.Set(1 + i, grads[i]);
  return OkStatus();
}

}  // namespace

void RegisterLstmSequenceOps(Registry& registry) {
  DeclareLstm(registry, "BlockLSTM(seq_len_max: int64, ")
      .Attrs(kFirstLstmAttrs)
      .Kernel<LstmSequence>(GateOrder::kCandidateThenForget)
      .Gradient(LstmSequenceGradient);
  DeclareLstm(registry, "BlockLSTMV2(seq_len_max: int64, ")
      .Attrs("cell_clip: float = 0")
      .Kernel<LstmSequence>(GateOrder::kForgetThenCandidate)
      .Gradient(LstmSequenceGradient);
}

}  // namespace thaw::impl
