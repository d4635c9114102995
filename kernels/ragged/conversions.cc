// RaggedTensorToTensor and RaggedTensorToSparse.
#include <algorithm>
#include <numeric>

#include "kernels/ragged/ops.h"
#include "kernels/ragged/ragged_tensor.h"
#include "kernels/segment/rearranged.h"
#include "kernels/segment/segments.h"
#include "kernels/sparse/elements.h"
#include "kernels/sparse/sparse_tensor.h"

namespace thaw::impl {
namespace {

enum ToTensorInput : uint8_t { kWantedShape, kFlatValues, kPadding, kFirstPartition };

// The smallest dense shape that holds the tensor.
Shape BoundingShape(const RaggedTensor& ragged) {
  Shape shape{ragged.rows()};
  for (const RowSplits& splits : ragged.splits) {
    int64_t longest = 0;
    for (size_t i = 1; i < splits.size(); ++i) {
      longest = std::max(longest, splits[i] - splits[i - 1]);
    }
    shape.push_back(longest);
  }
  shape.Append(ragged.values.shape().Slice(1));
  return shape;
}

bool StartsWithRowCount(const Attrs& attrs) {
  const std::vector<std::string>& kinds = attrs.Strings("row_partition_types");
  return !kinds.empty() && kinds[0] == "FIRST_DIM_SIZE";
}

StatusOr<RowSplits> RowIdsToSplits(const Tensor& tensor, int64_t rows, int64_t items) {
  THAW_REQUIRE(tensor.shape() == Shape{items},
               "value_rowids must be a vector with a row for each of ", Count(items, "item"),
               ", but has shape ", tensor.shape());
  const Indices ids(tensor);
  THAW_RETURN_IF_ERROR(CheckRowIds(ids, rows, "value_rowids"));
  THAW_REQUIRE(std::is_sorted(ids.begin(), ids.end()), "value_rowids must be sorted");
  const Indices lengths(SegmentLengths(ids, rows));
  RowSplits splits(rows + 1);
  std::partial_sum(lengths.begin(), lengths.end(), splits.begin() + 1);
  return splits;
}

// How many rows the partition after input `index` has.
StatusOr<int64_t> ItemsOfPartition(const KernelContext& context, int index, std::string_view kind) {
  const Tensor& tensor = context.input(index);
  if (kind == "FIRST_DIM_SIZE") return ReadRowCount(tensor.Reshaped({}), "the number of rows");
  return kind == "ROW_SPLITS" ? IntAt(tensor, tensor.size() - 1) : tensor.size();
}

// Each level comes as splits, or as the row of each item.
StatusOr<RaggedTensor> ReadPartitions(const KernelContext& context) {
  const std::vector<std::string>& kinds = context.attrs().Strings("row_partition_types");
  const int count = context.num_inputs() - kFirstPartition;
  const int first = StartsWithRowCount(context.attrs()) ? 1 : 0;
  THAW_REQUIRE(std::ssize(kinds) == count && count > first, "row_partition_types ", kinds,
               " does not describe a ragged tensor with ", Count(count, "partition"));
  RaggedTensor ragged{std::vector<RowSplits>(count - first), context.input(kFlatValues)};
  THAW_REQUIRE(ragged.values.rank() > 0, "values must not be a scalar");
  int64_t items = ragged.values.dim(0);
  for (int i = count - 1; i >= first; --i) {
    const Tensor& partition = context.input(kFirstPartition + i);
    RowSplits& splits = ragged.splits[i - first];
    if (kinds[i] == "ROW_SPLITS") {
      THAW_ASSIGN_OR_RETURN(splits, ReadRowSplits(partition, items));
    } else {
      THAW_REQUIRE(kinds[i] == "VALUE_ROWIDS" && i > 0, "row partition ", i, " cannot be ",
                   kinds[i]);
      THAW_ASSIGN_OR_RETURN(const int64_t rows,
                            ItemsOfPartition(context, kFirstPartition + i - 1, kinds[i - 1]));
      THAW_ASSIGN_OR_RETURN(splits, RowIdsToSplits(partition, rows, items));
    }
    items = std::ssize(splits) - 1;
  }
  return ragged;
}

// A size of -1 in `wanted` stands for the bounding size, and a scalar -1 for all of them.
StatusOr<Shape> PaddedShape(const RaggedTensor& ragged, const Tensor& wanted) {
  Shape shape = BoundingShape(ragged);
  if (wanted.rank() == 0 && IntAt(wanted) == -1) return shape;
  const Shape sizes = ToDims(wanted);
  THAW_REQUIRE(wanted.rank() == 1 && sizes.rank() == shape.rank(), "shape ", sizes,
               " does not fit a ragged tensor of rank ", shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (sizes[axis] == -1) continue;
    THAW_REQUIRE(axis <= ragged.ragged_rank() || sizes[axis] == shape[axis], "shape ", sizes,
                 " does not fit values of shape ", ragged.values.shape());
    shape[axis] = sizes[axis];
  }
  return shape;
}

// Copies each row to its place in `dense`, and crops what does not fit.
void CopyRaggedRows(const RaggedTensor& ragged, Tensor& dense) {
  struct PlacedRows {
    RowSpan rows;
    int64_t offset;
  };
  const Shape strides = dense.shape().Strides();
  std::vector<PlacedRows> runs = {{{0, std::min(ragged.rows(), dense.dim(0))}, 0}};
  for (int level = 0; level < ragged.ragged_rank(); ++level) {
    const RowSplits& splits = ragged.splits[level];
    std::vector<PlacedRows> inner;
    for (auto [rows, offset] : runs) {
      for (int64_t row = rows.first; row < rows.last; ++row, offset += strides[level]) {
        const int64_t last = std::min(splits[row + 1], splits[row] + dense.dim(level + 1));
        inner.push_back({{splits[row], last}, offset});
      }
    }
    runs = std::move(inner);
  }
  const int64_t width = strides[ragged.ragged_rank()];
  for (const auto& [rows, offset] : runs) {
    CopyElements(ragged.values, rows.first * width, dense, offset, rows.size() * width);
  }
}

Status RaggedToTensorShape(ShapeContext& context) {
  PartialShape shape = context.ShapeFromInput(kWantedShape);
  const PartialShape& values = context.input(kFlatValues);
  if (values.rank() > 0) {
    const bool has_row_count = StartsWithRowCount(context.attrs());
    Shape dims =
        Shape::Filled(context.num_inputs() - kFirstPartition + (has_row_count ? 0 : 1), kUnknown);
    dims.Append(values.dims().Slice(1));
    THAW_ASSIGN_OR_RETURN(shape, MergeShapes(shape, dims));
  }
  context.Set(0, shape);
  return OkStatus();
}

Status RaggedToTensor(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const RaggedTensor ragged, ReadPartitions(context));
  THAW_ASSIGN_OR_RETURN(Shape shape, PaddedShape(ragged, context.input(kWantedShape)));
  const Shape item = ragged.values.shape().Slice(1);
  const StatusOr<Tensor> padding = StretchTo(context.input(kPadding), item, context.pool());
  THAW_REQUIRE(padding.ok(), "default_value of shape ", context.input(kPadding).shape(),
               " does not broadcast to the shape of one value, ", item);
  Tensor& dense = context.Allocate(0, std::move(shape));
  if (dense.size() == 0) return OkStatus();
  FillWithPattern(*padding, dense);
  CopyRaggedRows(ragged, dense);
  return OkStatus();
}

Status RaggedToSparseShape(ShapeContext& context) {
  const int ragged_rank = context.num_inputs() - 1;
  const PartialShape& values = context.input(ragged_rank);
  SetSparseShapes(context, values.is_complete() ? values.dims().num_elements() : kUnknown,
                  values.has_rank() ? ragged_rank + values.rank() : kUnknown);
  return OkStatus();
}

Status RaggedToSparse(KernelContext& context) {
  const int ragged_rank = context.num_inputs() - 1;
  THAW_ASSIGN_OR_RETURN(const RaggedTensor ragged, RaggedTensor::FromInputs(context, ragged_rank));
  const Tensor& values = ragged.values;
  SparseTensor sparse{.values = values.Reshaped({values.size()}), .shape = BoundingShape(ragged)};
  sparse.indices = Tensor(DType::kInt64, {values.size(), sparse.rank()});
  // For each level, the row that holds the current element. These only ever advance.
  Shape rows = Shape::Filled(ragged_rank, 0);
  for (int64_t element = 0; element < values.size(); ++element) {
    int64_t* index = sparse.indices.data<int64_t>() + element * sparse.rank();
    OffsetToCoordinates(element, values.shape(), index + ragged_rank);
    for (int level = ragged_rank - 1; level >= 0; --level) {
      const RowSplits& splits = ragged.splits[level];
      while (splits[rows[level] + 1] <= index[level + 1]) ++rows[level];
      index[level + 1] -= splits[rows[level]];
      index[level] = rows[level];
    }
  }
  std::move(sparse).MoveToOutputs(context);
  return OkStatus();
}

}  // namespace

void RegisterRaggedConversions(Registry& registry) {
  registry
      .Op("RaggedTensorToTensor(shape: Tshape, values: T, default_value: T, "
          "row_partition_tensors: num_row_partition_tensors * Tindex) -> (result: T)")
      .Attrs(
          "T: type; Tindex: indices; Tshape: indices; num_row_partition_tensors: int >= 1; "
          "row_partition_types: list(string)")
      .Shape(RaggedToTensorShape)
      .Gradient(RearrangedGradient)
      .Kernel(RaggedToTensor);
  registry
      .Op("RaggedTensorToSparse(rt_nested_splits: RAGGED_RANK * Tsplits, rt_dense_values: T) -> "
          "(sparse_indices: int64, sparse_values: T, sparse_dense_shape: int64)")
      .Attrs("RAGGED_RANK: int >= 1; T: type; Tsplits: indices = int64")
      .Shape(RaggedToSparseShape)
      .Gradient(RearrangedGradient)
      .Kernel(RaggedToSparse);
}

}  // namespace thaw::impl
