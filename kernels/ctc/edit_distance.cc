// The Levenshtein distance between the rows of two sparse tensors.
#include <algorithm>
#include <map>
#include <numeric>

#include "core/op.h"
#include "kernels/ctc/ops.h"

namespace thaw::impl {
namespace {

// Each symbol as its bytes, so that one loop compares every dtype.
using Symbols = std::vector<std::string_view>;
using SymbolRows =
    std::map<int64_t, std::array<Symbols, 2>>;  // Hypothesis and truth, by output place.

int64_t Levenshtein(const Symbols& a, const Symbols& b) {
  std::vector<int64_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::string_view symbol : a) {
    int64_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const int64_t replace = diagonal + (symbol == b[j] ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({row[j] + 1, row[j + 1] + 1, replace}));
    }
  }
  return row.back();
}

Status CollectRows(const KernelContext& context, int side, const Shape& shape, SymbolRows& rows) {
  const Tensor& indices = context.input(3 * side);
  const Tensor& values = context.input(3 * side + 1);
  const int rank = shape.rank() + 1;
  THAW_REQUIRE(values.rank() == 1 && indices.shape() == Shape({values.size(), rank}), "indices ",
               indices.shape(), " and values ", values.shape(), " are not a sparse tensor of rank ",
               rank);
  const size_t width = SizeOf(values.dtype());
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t place = 0;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t index = indices.data<int64_t>()[i * rank + axis];
      THAW_REQUIRE(index >= 0 && index < shape[axis], "index ", index, " is outside axis ", axis,
                   " of ", shape);
      place = place * shape[axis] + index;
    }
    rows[place][side].push_back(values.dtype() == DType::kString
                                    ? std::string_view(values.data<std::string>()[i])
                                    : std::string_view(values.data<char>() + i * width, width));
  }
  return OkStatus();
}

Status EditDistances(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeFromTensor(context.input(2), "hypothesis_shape"));
  THAW_ASSIGN_OR_RETURN(const Shape truth_shape, ShapeFromTensor(context.input(5), "truth_shape"));
  THAW_REQUIRE(shape.rank() >= 2 && shape.rank() == truth_shape.rank(), "shapes ", shape, " and ",
               truth_shape, " must have one rank, of at least 2");
  shape.Erase(shape.rank() - 1);
  for (int axis = 0; axis < shape.rank(); ++axis)
    shape[axis] = std::max(shape[axis], truth_shape[axis]);
  Tensor& output = context.SetOutput(0, Tensor::Zeros(DType::kFloat, shape));
  SymbolRows rows;
  for (int side : {0, 1}) THAW_RETURN_IF_ERROR(CollectRows(context, side, shape, rows));
  const bool normalize = context.attrs().Bool("normalize");
  for (const auto& [place, pair] : rows) {
    const auto distance = static_cast<float>(Levenshtein(pair[0], pair[1]));
    output.data<float>()[place] =
        normalize ? distance / static_cast<float>(pair[1].size()) : distance;
  }
  return OkStatus();
}

Status EditDistanceShape(ShapeContext& context) {
  const PartialShape hypothesis = context.ShapeFromInput(2);
  const PartialShape truth = context.ShapeFromInput(5);
  if (hypothesis.rank() < 1) return OkStatus();
  Shape shape = hypothesis.dims().Slice(0, hypothesis.rank() - 1);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool known = shape[axis] >= 0 && truth.dim(axis) >= 0;
    shape[axis] = known ? std::max(shape[axis], truth.dim(axis)) : kUnknown;
  }
  context.Set(0, shape);
  return OkStatus();
}

}  // namespace

void RegisterEditDistanceOp(Registry& registry) {
  registry
      .Op("EditDistance(hypothesis_indices: int64, hypothesis_values: T, hypothesis_shape: int64, "
          "truth_indices: int64, truth_values: T, truth_shape: int64) -> (output: float)")
      .Attrs("normalize: bool = true; T: {plain, string}")
      .Shape(EditDistanceShape)
      .Gradient(NoGradient)
      .Kernel(EditDistances);
}

}  // namespace thaw::impl
