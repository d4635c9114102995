#include "kernels/ragged/ragged_tensor.h"

#include <algorithm>

#include "kernels/segment/segments.h"

namespace thaw::impl {

StatusOr<RowSplits> ReadRowSplits(const Tensor& tensor, int64_t items) {
  THAW_REQUIRE(tensor.rank() == 1 && tensor.size() > 0,
               "row splits must be a vector that is not empty, but have shape ", tensor.shape());
  const Indices splits(tensor);
  THAW_REQUIRE(splits[0] == 0, "row splits must start at 0, not at ", splits[0]);
  const int64_t* fall = std::is_sorted_until(splits.begin(), splits.end());
  THAW_REQUIRE(fall == splits.end(), "row splits must be sorted, but ", *fall, " follows ",
               fall[-1]);
  THAW_REQUIRE(fall[-1] == items, "row splits must end at the number of items that they split, ",
               items, ", not at ", fall[-1]);
  return RowSplits(splits.begin(), splits.end());
}

StatusOr<Tensor> RowSplitsToTensor(const RowSplits& splits, DType dtype) {
  THAW_REQUIRE(dtype == DType::kInt64 || splits.back() <= INT32_MAX, "row splits of ", dtype,
               " cannot count ", splits.back(), " items");
  return Convert(Tensor::Vector(splits), dtype);
}

std::vector<RowSplits> UniformRowSplits(const Shape& shape) {
  std::vector<RowSplits> levels;
  for (int axis = 1; axis < shape.rank(); ++axis) {
    RowSplits& splits = levels.emplace_back(static_cast<size_t>(shape.Product(0, axis)) + 1);
    for (int64_t row = 0; row < std::ssize(splits); ++row) splits[row] = row * shape[axis];
  }
  return levels;
}

RowSpan AppendRowLengths(const RowSplits& from, RowSpan rows, RowSplits& to) {
  const int64_t shift = to.back() - from[rows.first];
  for (int64_t row = rows.first; row < rows.last; ++row) to.push_back(from[row + 1] + shift);
  return {from[rows.first], from[rows.last]};
}

StatusOr<RaggedTensor> RaggedTensor::FromInputs(const KernelContext& context, int ragged_rank) {
  RaggedTensor ragged{std::vector<RowSplits>(ragged_rank), context.input(ragged_rank)};
  if (ragged_rank == 0) return ragged;
  THAW_REQUIRE(ragged.values.rank() > 0, "the values of a ragged tensor must not be a scalar");
  int64_t items = ragged.values.dim(0);
  for (int level = ragged_rank - 1; level >= 0; --level) {
    THAW_ASSIGN_OR_RETURN(ragged.splits[level], ReadRowSplits(context.input(level), items));
    items = std::ssize(ragged.splits[level]) - 1;
  }
  return ragged;
}

RaggedTensor RaggedTensor::Pick(std::span<const int64_t> rows) const {
  RaggedTensor picked{std::vector(splits.size(), RowSplits{0})};
  std::vector<RowSpan> spans;
  int64_t items = 0;
  for (int64_t row : rows) {
    RowSpan span{row, row + 1};
    for (int level = 0; level < ragged_rank(); ++level) {
      span = AppendRowLengths(splits[level], span, picked.splits[level]);
    }
    spans.push_back(span);
    items += span.size();
  }
  picked.values = Tensor(values.dtype(), WithRowCount(values.shape(), items));
  const int64_t width = values.shape().Product(1, values.rank());
  int64_t offset = 0;
  for (RowSpan span : spans) {
    CopyElements(values, span.first * width, picked.values, offset, span.size() * width);
    offset += span.size() * width;
  }
  return picked;
}

RaggedTensor RaggedTensor::Row(int64_t row) const {
  if (splits.empty()) return {.values = values.Row(row)};
  RaggedTensor picked = Pick({&row, 1});
  picked.splits.erase(picked.splits.begin());
  return picked;
}

Status RaggedTensor::SetOutputs(KernelContext& context) const {
  THAW_REQUIRE(context.num_outputs() == ragged_rank() + 1, "the result has ragged rank ",
               ragged_rank(), ", but the node asks for ", context.num_outputs() - 1);
  for (int level = 0; level < ragged_rank(); ++level) {
    THAW_ASSIGN_OR_RETURN(Tensor tensor,
                          RowSplitsToTensor(splits[level], context.output_type(level)));
    context.SetOutput(level, std::move(tensor));
  }
  context.SetOutput(ragged_rank(), values);
  return OkStatus();
}

Status RaggedVectorShapes(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, {kUnknown});
  return OkStatus();
}

}  // namespace thaw::impl
