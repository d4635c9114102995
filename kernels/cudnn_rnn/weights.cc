#include "kernels/cudnn_rnn/weights.h"

#include "kernels/product/matrix_product.h"

namespace thaw::impl {

RnnMatrix::RnnMatrix(const Tensor& params, const RnnBlock& block, Pass pass, ThreadPool& pool)
    : is_transposed_(pass == Pass::kForward) {
  if (params.dtype() != DType::kFloat) {
    unpacked_ = params.View(block.offset, {block.rows, block.columns});
    return;
  }
  const auto view =
      MatrixView::Dense(params.data<float>() + block.offset, block.rows, block.columns);
  packed_ = PackedMatrix(is_transposed_ ? view.Transposed() : view, &pool);
}

void RnnMatrix::Multiply(const void* a, int64_t rows, void* c, bool accumulate,
                         ThreadPool& pool) const {
  if (!unpacked_.has_value()) {
    return Gemm(MatrixView::Dense(static_cast<const float*>(a), rows, packed_.rows()), packed_,
                {static_cast<float*>(c), packed_.columns(), accumulate}, &pool);
  }
  const int64_t depth = unpacked_.dim(is_transposed_ ? 1 : 0);
  const int64_t columns = unpacked_.dim(is_transposed_ ? 0 : 1);
  impl::Multiply(unpacked_.dtype(),
                 {.m = rows,
                  .k = depth,
                  .n = columns,
                  .a = {a, depth},
                  .b = {unpacked_.data<void>(), unpacked_.dim(1), is_transposed_},
                  .c = c,
                  .c_stride = columns,
                  .accumulate = accumulate},
                 &pool);
}

CellMatrices::CellMatrices(const RnnCall& call, int64_t cell, ThreadPool& pool)
    : input(call.params, call.layout.InputWeights(cell), RnnMatrix::Pass::kForward, pool),
      recurrent(call.params, call.layout.RecurrentWeights(cell), RnnMatrix::Pass::kForward, pool),
      projection(call.params, call.layout.Projection(cell), RnnMatrix::Pass::kForward, pool) {}

CellMatrices ConstantMatrices::Of(const RnnCall& call, int64_t cell, ThreadPool& pool) const {
  const std::lock_guard lock(latest_->mutex);
  std::vector<CellMatrices>& cells = latest_->cells;
  if (latest_->layout != call.layout) cells.clear();
  latest_->layout = call.layout;
  while (std::ssize(cells) <= cell) cells.emplace_back(call, std::ssize(cells), pool);
  return cells[cell];
}

}  // namespace thaw::impl
