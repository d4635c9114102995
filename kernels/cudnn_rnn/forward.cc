// CudnnRNN, V2 and V3.
#include <algorithm>
#include <vector>

#include "kernels/cudnn_rnn/costs.h"
#include "kernels/cudnn_rnn/gates.h"
#include "kernels/cudnn_rnn/ops.h"
#include "kernels/cudnn_rnn/reserve.h"
#include "kernels/cudnn_rnn/weights.h"
#include "kernels/random/seeding.h"

namespace thaw::impl {
namespace {

// Takes one direction of one layer through its steps.
template <typename T>
class ForwardCell {
 public:
  ForwardCell(const RnnCall& call, int64_t cell, CellMatrices matrices, CellRecord record,
              const RnnStates& states, ThreadPool& pool)
      : call_(call),
        cell_(cell),
        gates_(call.layout),
        matrices_(std::move(matrices)),
        record_(std::move(record)),
        h_(states.h.Row(cell)),
        c_(states.c.Row(cell)),
        recurrent_(call.dtype(), {call.batch.size(), is_gru() ? call.gate_width() : 0}),
        pool_(pool) {}

  // The terms from the input wait for no step, so they are one product.
  void Start(const Tensor& input) {
    if (!call_.layout.SkipsInput(cell_)) {
      return matrices_.input.Multiply(input.data<T>(), input.dim(0), record_.gates.data<T>(),
                                      /*accumulate=*/false, pool_);
    }
    const int64_t units = call_.layout.units;
    for (int64_t row = 0; row < input.dim(0); ++row) {
      for (int64_t column = 0; column < call_.gate_width(); column += units) {
        std::copy_n(RowAt<T>(input, row), units, RowAt<T>(record_.gates, row) + column);
      }
    }
  }

  void Step(const RnnStep& step, Tensor& output) {
    T* h = RowAt<T>(h_, step.sequence);
    matrices_.recurrent.Multiply(
        h, step.count,
        is_gru() ? RowAt<T>(recurrent_, step.sequence) : RowAt<T>(record_.gates, step.row),
        /*accumulate=*/!is_gru(), pool_);
    pool_.ParallelFor(step.count, gates_.cycles(), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) StepSequence(step.sequence + i, step.row + i);
    });
    if (is_projected()) {
      matrices_.projection.Multiply(RowAt<T>(record_.inner, step.row), step.count, h,
                                    /*accumulate=*/false, pool_);
    }
    const int64_t width = call_.layout.hidden();
    for (int64_t i = 0; i < step.count; ++i) {
      std::copy_n(h + i * width, width, RowAt<T>(output, step.row + i) + step.direction * width);
    }
  }

 private:
  bool is_gru() const { return call_.layout.mode == RnnMode::kGru; }
  bool is_projected() const { return call_.layout.projection > 0; }

  void AddBias(const RnnBlock& bias, T* sums) const {
    gates_.AddTo(sums, call_.params.data<T>() + bias.offset, bias.size());
  }

  void StepSequence(int64_t sequence, int64_t row) {
    T* h = RowAt<T>(h_, sequence);
    T* c = RowAt<T>(c_, sequence);
    std::copy_n(h, record_.old_h.dim(1), RowAt<T>(record_.old_h, row));
    std::copy_n(c, record_.old_c.dim(1), RowAt<T>(record_.old_c, row));

    T* gates = RowAt<T>(record_.gates, row);
    T* inner = RowAt<T>(record_.inner, row);
    T* recurrent = is_gru() ? RowAt<T>(recurrent_, sequence) : gates;
    AddBias(input_bias_, gates);
    AddBias(recurrent_bias_, recurrent);
    if (call_.has_c()) {
      gates_.StepLstm(gates, c, is_projected() ? inner : h);
    } else if (is_gru()) {
      gates_.StepGru(gates, recurrent, inner, h);
    } else {
      gates_.StepPlain(gates, h);
    }
  }

  const RnnCall& call_;
  int64_t cell_;
  RnnBlock input_bias_ = call_.layout.InputBiases(cell_);
  RnnBlock recurrent_bias_ = call_.layout.RecurrentBiases(cell_);
  RnnGates<T> gates_;
  CellMatrices matrices_;
  CellRecord record_;
  Tensor h_;
  Tensor c_;
  Tensor recurrent_;  // A GRU cannot add the terms from h to those from the input at once.
  ThreadPool& pool_;
};

template <typename T>
void DrawDropoutMask(const Philox& stream, float rate, Tensor& mask, ThreadPool& pool) {
  constexpr double kCyclesPerWord = 10;
  pool.ParallelFor(mask.size(), kCyclesPerWord, [&](int64_t begin, int64_t end) {
    RandomWords words(stream, begin);
    T* kept = mask.data<T>();
    for (int64_t i = begin; i < end; ++i)
      kept[i] = static_cast<int>(UnitFloat(words.Next()) >= rate);
  });
}

class RnnForward final : public RandomKernel {
 public:
  RnnForward() : RandomKernel(Seeding::kNode) {}

  Status Prepare(PrepareContext& context) override {
    options_ = RnnOptions::Of(context.attrs());
    if (context.constant(RnnCall::kParams) != nullptr) {
      constant_ =
          context.Derive<ConstantMatrices>(RnnCall::kParams, "", [] { return ConstantMatrices(); });
    }
    return RandomKernel::Prepare(context);
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const RnnCall call,
                          RnnCall::Of(context, options_, context.num_inputs() > RnnCall::kLengths));
    return Dispatch<kWideFloats>(call.dtype(),
                                 [&]<typename T>() { return RunAs<T>(context, call); });
  }

 private:
  CellMatrices MatricesOf(const RnnCall& call, int64_t cell, ThreadPool& pool) const {
    return constant_ != nullptr ? constant_->Of(call, cell, pool) : CellMatrices(call, cell, pool);
  }

  template <typename T>
  Status RunAs(KernelContext& context, const RnnCall& call) const {
    ThreadPool& pool = context.pool();
    const RnnLayout& layout = call.layout;
    const RnnStates states = call.ReadStates(context, RnnCall::kInputH);
    const Tensor& reserve = context.SetOutput(3, NewReserve(call));
    Tensor values = call.input;
    for (int64_t layer = 0; layer < layout.layers; ++layer) {
      LayerRecord record = RecordOf(call, reserve, layer);
      std::vector<ForwardCell<T>> cells;
      cells.reserve(layout.directions);
      for (int64_t direction = 0; direction < layout.directions; ++direction) {
        const int64_t cell = layer * layout.directions + direction;
        cells.emplace_back(call, cell, MatricesOf(call, cell, pool), record.cells[direction],
                           states, pool);
        cells.back().Start(values);
      }
      values = layer < layout.layers - 1 ? record.output : call.NewRows(call.output_width());
      call.ForEachStep(/*in_reverse=*/false, pool,
                       [&](const RnnStep& step) { cells[step.direction].Step(step, values); });
      if (record.mask.size() > 0) {
        THAW_ASSIGN_OR_RETURN(const Philox stream, TakeStream(context, record.mask.size()));
        DrawDropoutMask<T>(stream, call.dropout, record.mask, pool);
        ApplyDropout<T>(call, record.mask, values);
      }
    }
    context.SetOutput(0, call.batch.Unpack(values));
    call.WriteStates(states, context);
    if (context.num_outputs() > 4) context.Allocate(4, {0});
    return OkStatus();
  }

  RnnOptions options_;
  std::shared_ptr<const ConstantMatrices> constant_;
};

Status RnnForwardShapes(ShapeContext& context) {
  const RnnOptions options = RnnOptions::Of(context.attrs());
  const PartialShape& input = context.input(RnnCall::kInput);
  const PartialShape& h = context.input(RnnCall::kInputH);
  const int64_t hidden = options.projection > 0 ? options.projection : h.dim(2);
  context.Set(
      0, {input.dim(0), input.dim(1), hidden == kUnknown ? kUnknown : options.directions * hidden});
  context.Set(1, {h.dim(0), h.dim(1), hidden});
  context.Set(
      2, options.mode == RnnMode::kLstm ? context.input(RnnCall::kInputC) : PartialShape::Scalar());
  context.Set(3, {kUnknown});
  if (context.num_outputs() > 4) context.Set(4, {0});
  return OkStatus();
}

Status RnnForwardGradient(GradientContext& context) {
  const std::string& op = context.call().op->name;
  std::vector<Term> inputs(context.num_inputs());
  std::vector<Term> results;
  for (int i = 0; i < context.num_inputs(); ++i) inputs[i] = context.input(i);
  Attrs attrs = context.attrs();
  if (attrs.Bool("is_training")) {
    for (int i = 0; i < context.num_outputs(); ++i) results.push_back(context.output(i));
  } else {
    // The node records nothing, so a twin that does computes the same function again.
    attrs.Set("is_training", Attr::Of(true));
    attrs.Set("dropout", Attr::Of(0.0F));
    results = context.Ops(op, inputs, attrs);
  }
  constexpr int kValues = 3;  // The outputs before the reserve space.
  inputs.insert(inputs.end(), results.begin(), results.begin() + kValues);
  for (int i = 0; i < kValues; ++i) inputs.push_back(context.gradient(i));
  inputs.insert(inputs.end(), results.begin() + kValues, results.end());

  const std::string version = op.substr(std::string_view("CudnnRNN").size());
  const std::vector<Term> gradients = context.Ops("CudnnRNNBackprop" + version, inputs, attrs);
  for (int i = 0; i < std::ssize(gradients); ++i) {
    if (i != RnnCall::kInputC || attrs.String("rnn_mode") == "lstm") context.Set(i, gradients[i]);
  }
  return OkStatus();
}

OpBuilder DeclareRnnForward(Registry& registry, std::string_view version) {
  OpBuilder op = DeclareCudnnRnn(
      registry, Cat("CudnnRNN", version, "(", kRnnInputs, version == "V3" ? kRnnLengthsInput : "",
                    ") -> (output: T, output_h: T, output_c: T, reserve_space: T",
                    version.empty() ? ")" : ", host_reserved: int8)"));
  op.Attrs("is_training: bool = true")
      .Traits(kStateful)
      .Shape(RnnForwardShapes)
      .Flops(RnnForwardFlops)
      .Hides(RnnForwardHiddenBytes)
      .Kernel<RnnForward>()
      .ComputeAs("T", WidenHalves)
      .Gradient(RnnForwardGradient);
  return op;
}

}  // namespace

void RegisterCudnnRnnForwardOps(Registry& registry) {
  DeclareRnnForward(registry, "");
  DeclareRnnForward(registry, "V2");
  DeclareRnnForward(registry, "V3").Attrs(kRnnV3Attrs);
}

}  // namespace thaw::impl
