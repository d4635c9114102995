#include "kernels/rnn/cell_weights.h"

#include <algorithm>

namespace thaw::impl {

StatusOr<CellSizes> CellSizes::Of(const Shape& x, const Shape& state, bool is_sequence) {
  const int rank = is_sequence ? 3 : 2;
  THAW_REQUIRE(x.rank() == rank && state.rank() == 2 && state[0] == x[rank - 2], "x must be [",
               is_sequence ? "steps, " : "", "batch, inputs] and the state [batch, units], but ",
               "they are ", x, " and ", state);
  return CellSizes{is_sequence ? x[0] : 1, state[0], x.back(), state[1]};
}

Status RequireInputShapes(const KernelContext& context, std::initializer_list<int> inputs,
                          const Shape& shape) {
  for (const int input : inputs) {
    THAW_REQUIRE(context.input(input).shape() == shape, "'", context.call().input_arg(input).name,
                 "' must have shape ", shape, ", not ", context.input(input).shape());
  }
  return OkStatus();
}

MatrixView RowsOf(const Tensor& matrix, int64_t first, int64_t count) {
  const int64_t columns = matrix.shape().back();
  return MatrixView::Dense(matrix.data<float>() + first * columns, count, columns);
}

MatrixView AsMatrix(const Tensor& tensor) {
  return RowsOf(tensor, 0, tensor.shape().Product(0, tensor.rank() - 1));
}

Tensor JoinColumns(const Tensor& x, const Tensor& h) {
  Tensor joined(DType::kFloat, {x.dim(0), x.dim(1) + h.dim(1)});
  auto* to = joined.data<float>();
  for (int64_t row = 0; row < x.dim(0); ++row) {
    to = std::copy_n(x.data<float>() + row * x.dim(1), x.dim(1), to);
    to = std::copy_n(h.data<float>() + row * h.dim(1), h.dim(1), to);
  }
  return joined;
}

void CellWeights::PackIfConstant(PrepareContext& context, int input) {
  const Tensor* weights = context.constant(input);
  if (weights == nullptr || weights->rank() != 2) return;
  packed_ = context.Derive<PackedMatrix>(
      input, "cell", [&] { return PackedMatrix(AsMatrix(*weights), &context.pool()); });
  context.ReleaseConstant(input);
}

void CellWeights::Multiply(const Tensor& a, const Tensor& weights, const GemmOutput& c,
                           ThreadPool& pool) const {
  if (packed_ != nullptr) {
    Gemm(AsMatrix(a), *packed_, c, &pool);
  } else {
    Gemm(AsMatrix(a), AsMatrix(weights), c, &pool);
  }
}

Status RequireGradientsOnlyOf(const GradientContext& context, std::initializer_list<int> outputs) {
  const OpCall& call = context.call();
  std::string allowed;
  for (const int i : outputs)
    allowed += Cat(allowed.empty() ? "'" : " and '", call.output_arg(i).name, "'");
  for (int i = 0; i < context.num_outputs(); ++i) {
    if (context.has_gradient(i) && std::ranges::count(outputs, i) == 0) {
      return Unimplemented(call.op->name, " can be differentiated only through ", allowed,
                           ", but its output '", call.output_arg(i).name, "' is on the path");
    }
  }
  return OkStatus();
}

void SetLayerGradients(GradientContext& context, Term x, Term hidden, Term gradient, int weights,
                       int bias) {
  const Term joined = context.Op("ConcatV2", {x, hidden, context.Int(1)});
  context.Set(weights, context.Op("MatMul", {joined, gradient}, {{"transpose_a", Attr::Of(true)}}));
  context.Set(bias, context.Op("BiasAddGrad", {gradient}));
}

}  // namespace thaw::impl
