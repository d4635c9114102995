// CudnnRNNBackprop, V2 and V3.
#include <algorithm>
#include <vector>

#include "kernels/cudnn_rnn/costs.h"
#include "kernels/cudnn_rnn/gates.h"
#include "kernels/cudnn_rnn/ops.h"
#include "kernels/cudnn_rnn/reserve.h"
#include "kernels/cudnn_rnn/weights.h"
#include "kernels/product/matrix_product.h"
#include "kernels/rnn/cell_weights.h"

namespace thaw::impl {
namespace {

// Takes one direction of one layer back through its steps. They only pass on the gradients of the
// states, and keep those of the gates. All else follows from these, in products over all the steps.
template <typename T>
class BackwardCell {
 public:
  BackwardCell(const RnnCall& call, int64_t cell, CellRecord record, const RnnStates& d_states,
               ThreadPool& pool)
      : call_(call),
        layout_(call.layout),
        cell_(cell),
        gates_(layout_),
        record_(std::move(record)),
        recurrent_(call.params, layout_.RecurrentWeights(cell), RnnMatrix::Pass::kBackward, pool),
        projection_(call.params, layout_.Projection(cell), RnnMatrix::Pass::kBackward, pool),
        d_h_(d_states.h.Row(cell)),
        d_c_(d_states.c.Row(cell)),
        d_inner_(is_projected() ? Tensor(call.dtype(), d_c_.shape()) : d_h_),
        d_projected_(call.NewRows(layout_.projection)),
        d_gates_(call.NewRows(call.gate_width())),
        d_recurrent_(is_gru() ? call.NewRows(call.gate_width()) : d_gates_),
        pool_(pool) {}

  void Step(const RnnStep& step, const Tensor& d_output) {
    T* d_h = RowAt<T>(d_h_, step.sequence);
    const int64_t width = layout_.hidden();
    for (int64_t i = 0; i < step.count; ++i) {
      gates_.AddTo(d_h + i * width, RowAt<T>(d_output, step.row + i) + step.direction * width,
                   width);
    }
    if (is_projected()) {
      std::copy_n(d_h, step.count * width, RowAt<T>(d_projected_, step.row));
      projection_.Multiply(d_h, step.count, RowAt<T>(d_inner_, step.sequence),
                           /*accumulate=*/false, pool_);
    }
    pool_.ParallelFor(step.count, gates_.cycles(), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) StepSequence(step.sequence + i, step.row + i);
    });
    recurrent_.Multiply(RowAt<T>(d_recurrent_, step.row), step.count, d_h,
                        /*accumulate=*/is_gru(), pool_);
  }

  void WriteWeightGradients(const Tensor& input, Tensor& d_params) const {
    SumOuterProducts(d_gates_, input, layout_.InputWeights(cell_), d_params);
    SumOuterProducts(d_recurrent_, record_.old_h, layout_.RecurrentWeights(cell_), d_params);
    SumOuterProducts(d_projected_, record_.inner, layout_.Projection(cell_), d_params);
    T* d_input_bias = d_params.data<T>() + layout_.InputBiases(cell_).offset;
    T* d_recurrent_bias = d_params.data<T>() + layout_.RecurrentBiases(cell_).offset;
    SumRows(d_gates_, d_input_bias);
    if (is_gru()) {
      SumRows(d_recurrent_, d_recurrent_bias);
    } else {
      std::copy_n(d_input_bias, call_.gate_width(), d_recurrent_bias);
    }
  }

  // Sets `d_input`, or adds to it.
  void WriteInputGradient(Tensor& d_input, bool accumulate) const {
    if (!layout_.SkipsInput(cell_)) {
      return RnnMatrix(call_.params, layout_.InputWeights(cell_), RnnMatrix::Pass::kBackward, pool_)
          .Multiply(d_gates_.data<T>(), d_input.dim(0), d_input.data<T>(), accumulate, pool_);
    }
    if (!accumulate) ZeroElements(d_input, 0, d_input.size());
    for (int64_t row = 0; row < d_input.dim(0); ++row) {
      for (int64_t column = 0; column < call_.gate_width(); column += layout_.units) {
        gates_.AddTo(RowAt<T>(d_input, row), RowAt<T>(d_gates_, row) + column, layout_.units);
      }
    }
  }

 private:
  bool is_gru() const { return layout_.mode == RnnMode::kGru; }
  bool is_projected() const { return layout_.projection > 0; }

  void StepSequence(int64_t sequence, int64_t row) {
    const T* gates = RowAt<T>(record_.gates, row);
    T* d_h = RowAt<T>(d_inner_, sequence);
    T* d_gates = RowAt<T>(d_gates_, row);
    if (call_.has_c()) {
      gates_.BackLstm(gates, RowAt<T>(record_.old_c, row), d_h, RowAt<T>(d_c_, sequence), d_gates);
    } else if (is_gru()) {
      gates_.BackGru(gates, RowAt<T>(record_.inner, row), RowAt<T>(record_.old_h, row), d_h,
                     d_gates, RowAt<T>(d_recurrent_, row));
    } else {
      gates_.BackPlain(gates, d_h, d_gates);
    }
  }

  // The gradient of the matrix that made `y` from `x`.
  void SumOuterProducts(const Tensor& d_y, const Tensor& x, const RnnBlock& matrix,
                        Tensor& d_params) const {
    Multiply(call_.dtype(),
             {.m = matrix.rows,
              .k = x.dim(0),
              .n = matrix.columns,
              .a = {d_y.data<T>(), d_y.dim(1), /*transpose=*/true},
              .b = {x.data<T>(), x.dim(1)},
              .c = d_params.data<T>() + matrix.offset,
              .c_stride = matrix.columns},
             &pool_);
  }

  void SumRows(const Tensor& matrix, T* sums) const {
    std::fill_n(sums, matrix.dim(1), 0);
    for (int64_t row = 0; row < matrix.dim(0); ++row) {
      gates_.AddTo(sums, RowAt<T>(matrix, row), matrix.dim(1));
    }
  }

  const RnnCall& call_;
  const RnnLayout& layout_;
  int64_t cell_;
  RnnGates<T> gates_;
  CellRecord record_;
  RnnMatrix recurrent_;
  RnnMatrix projection_;
  // With a row for each sequence.
  Tensor d_h_;
  Tensor d_c_;
  Tensor d_inner_;  // Of h before any projection.
  // Packed.
  Tensor d_projected_;
  Tensor d_gates_;      // Of the terms from the input.
  Tensor d_recurrent_;  // Of the terms from h, which differ only in a GRU.
  ThreadPool& pool_;
};

// Returns the gradient of the packed input, and turns `d_states` into that of the initial states.
template <typename T>
Tensor BackThroughLayers(const RnnCall& call, const Tensor& reserve, Tensor d_values,
                         const RnnStates& d_states, Tensor& d_params, ThreadPool& pool) {
  const RnnLayout& layout = call.layout;
  for (int64_t layer = layout.layers - 1; layer >= 0; --layer) {
    const LayerRecord record = RecordOf(call, reserve, layer);
    ApplyDropout<T>(call, record.mask, d_values);
    std::vector<BackwardCell<T>> cells;
    cells.reserve(layout.directions);
    for (int64_t direction = 0; direction < layout.directions; ++direction) {
      cells.emplace_back(call, layer * layout.directions + direction, record.cells[direction],
                         d_states, pool);
    }
    call.ForEachStep(/*in_reverse=*/true, pool,
                     [&](const RnnStep& step) { cells[step.direction].Step(step, d_values); });

    const Tensor input = layer == 0 ? call.input : RecordOf(call, reserve, layer - 1).output;
    d_values = call.NewRows(input.dim(1));
    for (int64_t direction = 0; direction < layout.directions; ++direction) {
      cells[direction].WriteInputGradient(d_values, /*accumulate=*/direction > 0);
      cells[direction].WriteWeightGradients(input, d_params);
    }
  }
  return d_values;
}

class RnnBackward final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    options_ = RnnOptions::Of(context.attrs());
    first_ = context.call().input_range("output").first;
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const RnnCall call,
                          RnnCall::Of(context, options_, first_ > RnnCall::kLengths));
    THAW_RETURN_IF_ERROR(call.CheckResults(context, first_));
    THAW_RETURN_IF_ERROR(CheckReserve(call, context.input(first_ + RnnSetup::kReserve)));
    const RnnStates d_states = call.ReadStates(context, first_ + RnnSetup::kDOutputH);
    Tensor& d_params = context.Allocate(3, call.params.shape());
    return Dispatch<kWideFloats>(call.dtype(), [&]<typename T>() {
      const Tensor d_input =
          BackThroughLayers<T>(call, context.input(first_ + RnnSetup::kReserve),
                               call.batch.Pack(context.input(first_ + RnnSetup::kDOutput)),
                               d_states, d_params, context.pool());
      context.SetOutput(0, call.batch.Unpack(d_input));
      call.WriteStates(d_states, context);
    });
  }

 private:
  RnnOptions options_;
  int first_ = 0;
};

Status RnnBackwardShapes(ShapeContext& context) {
  THAW_RETURN_IF_ERROR(ShapesOfInputs(context));
  if (RnnOptions::Of(context.attrs()).mode != RnnMode::kLstm) {
    context.Set(RnnCall::kInputC, PartialShape::Scalar());
  }
  return OkStatus();
}

OpBuilder DeclareRnnBackward(Registry& registry, std::string_view version) {
  OpBuilder op = DeclareCudnnRnn(
      registry,
      Cat("CudnnRNNBackprop", version, "(", kRnnInputs, version == "V3" ? kRnnLengthsInput : "",
          ", output: T, output_h: T, output_c: T, output_backprop: T, output_h_backprop: T,"
          " output_c_backprop: T, reserve_space: T",
          version.empty() ? "" : ", host_reserved: int8",
          ") -> (input_backprop: T, input_h_backprop: T, input_c_backprop: T, params_backprop: "
          "T)"));
  op.Shape(RnnBackwardShapes)
      .Flops(RnnBackwardFlops)
      .PrivateInput("reserve_space")
      .Hides(RnnBackwardHiddenBytes)
      .Kernel<RnnBackward>()
      .ComputeAs("T", WidenHalves);
  return op;
}

}  // namespace

void RegisterCudnnRnnBackwardOps(Registry& registry) {
  DeclareRnnBackward(registry, "");
  DeclareRnnBackward(registry, "V2");
  DeclareRnnBackward(registry, "V3").Attrs(kRnnV3Attrs);
}

}  // namespace thaw::impl
