#include "kernels/parsing/feature_tensors.h"

#include <algorithm>

#include "kernels/sparse/elements.h"

namespace thaw::impl {
namespace {

// "feature 'age' at [3]"
std::string DescribeCell(const FeatureColumn& column, const FeatureCell& cell) {
  Shape coordinates = column.grid;
  OffsetToCoordinates(cell.place, column.grid, coordinates.begin());
  const std::string name = Cat("feature '", column.key, "'");
  return coordinates.rank() > 0 ? Cat(name, " at ", coordinates) : name;
}

Status CheckCellTypes(const FeatureColumn& column, DType dtype) {
  for (const FeatureCell& cell : column.cells) {
    THAW_REQUIRE(cell.dtype == dtype || cell.dtype == DType::kInvalid, DescribeCell(column, cell),
                 " holds ", cell.dtype, " values, but the graph expects ", dtype);
  }
  return OkStatus();
}

int64_t LargestCellSize(const FeatureColumn& column) {
  int64_t largest = 0;
  for (const FeatureCell& cell : column.cells) largest = std::max(largest, cell.size);
  return largest;
}

Shape GridOfCells(const FeatureColumn& column, const Shape& cell_shape) {
  Shape shape = column.grid;
  shape.Append(cell_shape);
  return shape;
}

StatusOr<Tensor> FixedLengthFeature(const FeatureColumn& column, const Shape& cell_shape,
                                    const Tensor& default_value) {
  THAW_REQUIRE(default_value.size() == 0 || default_value.shape() == cell_shape,
               "the default of feature '", column.key, "' must have shape ", cell_shape,
               ", but has ", default_value.shape());
  const int64_t cell_size = cell_shape.num_elements();
  for (const FeatureCell& cell : column.cells) {
    if (cell.dtype == DType::kInvalid) {
      THAW_REQUIRE(default_value.size() > 0, DescribeCell(column, cell),
                   " is missing, and has no default");
    } else {
      THAW_REQUIRE(cell.size == cell_size, DescribeCell(column, cell), " has ",
                   Count(cell.size, "value"), ", but the graph expects shape ", cell_shape);
    }
  }
  Tensor dense = Tensor::Zeros(default_value.dtype(), GridOfCells(column, cell_shape));
  for (const FeatureCell& cell : column.cells) {
    if (cell.dtype == DType::kInvalid) {
      CopyElements(default_value, 0, dense, cell.place * cell_size, cell_size);
    } else {
      cell.CopyTo(dense, cell.place * cell_size);
    }
  }
  return dense;
}

StatusOr<Tensor> PaddedFeature(const FeatureColumn& column, Shape cell_shape,
                               const Tensor& padding) {
  THAW_REQUIRE(padding.size() == 1, "feature '", column.key,
               "' varies in length, so its default must be one value to pad with, but has shape ",
               padding.shape());
  const int64_t stride = cell_shape.Product(1, cell_shape.rank());
  for (const FeatureCell& cell : column.cells) {
    THAW_REQUIRE(cell.size == 0 || (stride > 0 && cell.size % stride == 0),
                 DescribeCell(column, cell), " has ", Count(cell.size, "value"),
                 ", which do not fill shape ", PartialShape(cell_shape));
  }
  const int64_t cell_size = LargestCellSize(column);
  cell_shape[0] = cell_size > 0 ? cell_size / stride : 0;
  Tensor dense(padding.dtype(), GridOfCells(column, cell_shape));
  FillWithPattern(padding, dense);
  for (const FeatureCell& cell : column.cells) cell.CopyTo(dense, cell.place * cell_size);
  return dense;
}

}  // namespace

StatusOr<Tensor> DenseFeature(const FeatureColumn& column, const PartialShape& cell_shape,
                              const Tensor& default_value) {
  THAW_RETURN_IF_ERROR(CheckCellTypes(column, default_value.dtype()));
  const Shape& dims = cell_shape.dims();
  if (cell_shape.is_complete()) return FixedLengthFeature(column, dims, default_value);
  THAW_REQUIRE(cell_shape.has_rank() && PartialShape(dims.Slice(1)).is_complete(), "feature '",
               column.key, "' has shape ", cell_shape, ", but only the first size may be unknown");
  return PaddedFeature(column, dims, default_value);
}

StatusOr<SparseTensor> SparseFeature(const FeatureColumn& column, DType dtype) {
  THAW_ASSIGN_OR_RETURN(const RaggedTensor ragged, RaggedFeature(column, dtype));
  SparseTensor sparse{.values = ragged.values,
                      .shape = GridOfCells(column, {LargestCellSize(column)})};
  sparse.indices = Tensor(DType::kInt64, {sparse.values.size(), sparse.rank()});
  auto* index = sparse.indices.data<int64_t>();
  Shape coordinates = sparse.shape;
  for (const FeatureCell& cell : column.cells) {
    OffsetToCoordinates(cell.place, column.grid, coordinates.begin());
    for (coordinates.back() = 0; coordinates.back() < cell.size; ++coordinates.back()) {
      index = std::copy(coordinates.begin(), coordinates.end(), index);
    }
  }
  return sparse;
}

StatusOr<RaggedTensor> RaggedFeature(const FeatureColumn& column, DType dtype) {
  THAW_RETURN_IF_ERROR(CheckCellTypes(column, dtype));
  RaggedTensor ragged;
  RowSplits& splits = ragged.splits.emplace_back(1, 0);
  for (const FeatureCell& cell : column.cells) splits.push_back(splits.back() + cell.size);
  ragged.values = Tensor(dtype, {splits.back()});
  for (size_t i = 0; i < column.cells.size(); ++i) column.cells[i].CopyTo(ragged.values, splits[i]);
  return ragged;
}

}  // namespace thaw::impl
