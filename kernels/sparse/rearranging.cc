// SparseReshape, SparseReorder, SparseConcat and SparseSlice.
#include <algorithm>
#include <vector>

#include "kernels/segment/rearranged.h"
#include "kernels/sparse/elements.h"
#include "kernels/sparse/ops.h"
#include "kernels/sparse/sparse_tensor.h"

namespace thaw::impl {
namespace {

// `wanted`, with its one size of -1, if any, worked out.
StatusOr<Shape> ResolveSparseShape(const Shape& old_shape, const Shape& wanted) {
  const int64_t elements = old_shape.num_elements();
  THAW_REQUIRE(elements < INT64_MAX, "the dense shape ", old_shape, " has too many elements");
  Shape shape = wanted;
  int64_t* unknown = std::find(shape.begin(), shape.end(), -1);
  if (unknown != shape.end()) *unknown = 1;
  for (int64_t size : shape) {
    THAW_REQUIRE(size >= 0, "new_shape ", wanted, " may have one size of -1, and no other below 0");
  }
  if (unknown != shape.end()) {
    THAW_REQUIRE(shape.num_elements() > 0, "cannot work out the -1 in ", wanted, " beside a 0");
    *unknown = elements / shape.num_elements();
  }
  THAW_REQUIRE(shape.num_elements() == elements, "cannot reshape ", old_shape, ", which has ",
               Count(elements, "element"), ", to ", wanted);
  return shape;
}

Status SparseReshapeShape(ShapeContext& context) {
  const int64_t rank = context.input(2).dim(0);
  context.Set(0, {context.input(0).dim(0), rank});
  context.Set(1, {rank});
  return OkStatus();
}

Status SparseReshape(KernelContext& context) {
  SparseTensor sparse{.indices = context.input(0)};
  THAW_ASSIGN_OR_RETURN(sparse.shape, ShapeFromTensor(context.input(1), "input_shape"));
  THAW_REQUIRE(sparse.indices.rank() == 2 && sparse.indices.dim(1) == sparse.rank(),
               "input_indices must be a matrix with a column for each axis of ", sparse.shape,
               ", but has shape ", sparse.indices.shape());
  THAW_REQUIRE(context.input(2).rank() == 1, "new_shape must be a vector, but has shape ",
               context.input(2).shape());
  THAW_ASSIGN_OR_RETURN(const Shape shape,
                        ResolveSparseShape(sparse.shape, ToDims(context.input(2))));
  context.SetOutput(1, FromDims(shape, DType::kInt64));
  if (shape == sparse.shape) {
    context.SetOutput(0, std::move(sparse.indices));
    return OkStatus();
  }
  THAW_REQUIRE(sparse.size() == 0 || shape.num_elements() > 0, "the dense shape ", sparse.shape,
               " has no room for ", Count(sparse.size(), "value"));
  const Tensor offsets = sparse.Offsets(sparse.shape.Strides());
  auto* index = context.Allocate(0, {sparse.size(), shape.rank()}).data<int64_t>();
  for (int64_t offset : offsets.values<int64_t>()) {
    OffsetToCoordinates(offset, shape, index);
    index += shape.rank();
  }
  return OkStatus();
}

Status SparseReorder(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::FromInputs(context));
  SparseTensor sorted = sparse.Sorted();
  context.SetOutput(0, std::move(sorted.indices));
  context.SetOutput(1, std::move(sorted.values));
  return OkStatus();
}

Status SparseConcatShape(ShapeContext& context) {
  const int count = context.num_inputs() / 3;
  int64_t size = 0;
  int64_t rank = kUnknown;
  for (int i = 0; i < count; ++i) {
    const int64_t part = context.input(i).dim(0);
    size = size < 0 || part < 0 ? kUnknown : size + part;
    rank = std::max(rank, KnownSparseRank(context, i, 2 * count + i));
  }
  SetSparseShapes(context, size, rank);
  return OkStatus();
}

Status SparseConcat(KernelContext& context) {
  const int count = context.num_inputs() / 3;
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeFromTensor(context.input(2 * count), "the dense shape"));
  THAW_ASSIGN_OR_RETURN(const int axis,
                        NormalizeAxis(context.attrs().Int("concat_dim"), shape.rank()));
  std::vector<Tensor> indices;
  std::vector<Tensor> values;
  int64_t length = 0;
  for (int i = 0; i < count; ++i) {
    THAW_ASSIGN_OR_RETURN(const SparseTensor part,
                          SparseTensor::From(context.input(i), context.input(count + i),
                                             context.input(2 * count + i)));
    if (part.rank() == shape.rank()) shape[axis] = part.shape[axis];
    THAW_REQUIRE(part.shape == shape, "dense shapes ", ToDims(context.input(2 * count)), " and ",
                 part.shape, " may differ only on axis ", axis);
    auto* shifted = indices.emplace_back(part.indices.Clone()).data<int64_t>();
    for (int64_t entry = 0; entry < part.size(); ++entry) {
      shifted[entry * part.rank() + axis] += length;
    }
    values.push_back(part.values);
    THAW_REQUIRE(!__builtin_add_overflow(length, shape[axis], &length), "axis ", axis,
                 " of the result is too long");
  }
  shape[axis] = length;
  SparseTensor{AppendRows(indices), AppendRows(values), shape}.Sorted().MoveToOutputs(context);
  return OkStatus();
}

Status SparseSliceShape(ShapeContext& context) {
  SetSparseShapes(context, kUnknown, KnownSparseRank(context, 0, 2));
  return OkStatus();
}

Status SparseSlice(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::FromInputs(context));
  const Shape start = ToDims(context.input(3));  // May lie before the tensor.
  THAW_ASSIGN_OR_RETURN(const Shape size, ShapeFromTensor(context.input(4), "size"));
  const int rank = sparse.rank();
  THAW_REQUIRE(start.rank() == rank && size.rank() == rank, "start ", start, " and size ", size,
               " must have an element for each axis of ", sparse.shape);
  std::vector<int64_t> inside;
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
    const SparseIndex at = sparse.index(entry);
    int axis = 0;
    while (axis < rank && at[axis] >= start[axis] && at[axis] - start[axis] < size[axis]) ++axis;
    if (axis == rank) inside.push_back(entry);
  }
  SparseTensor slice = sparse.Pick(inside);
  for (int axis = 0; axis < rank; ++axis) {
    slice.shape[axis] = std::clamp<int64_t>(sparse.shape[axis] - start[axis], 0, size[axis]);
    for (int64_t entry = 0; entry < slice.size(); ++entry) {
      slice.indices.data<int64_t>()[entry * rank + axis] -= start[axis];
    }
  }
  std::move(slice).MoveToOutputs(context);
  return OkStatus();
}

}  // namespace

void RegisterSparseRearranging(Registry& registry) {
  registry
      .Op("SparseReshape(input_indices: int64, input_shape: int64, new_shape: int64) -> "
          "(output_indices: int64, output_shape: int64)")
      .Shape(SparseReshapeShape)
      .Kernel(SparseReshape);
  registry
      .Op("SparseReorder(input_indices: int64, input_values: T, input_shape: int64) -> "
          "(output_indices: int64, output_values: T)")
      .Attrs("T: type")
      .Shape(ShapesOfInputs)
      .Gradient(RearrangedGradient)
      .Kernel(SparseReorder);
  registry
      .Op("SparseConcat(indices: N * int64, values: N * T, shapes: N * int64) -> "
          "(output_indices: int64, output_values: T, output_shape: int64)")
      .Attrs("concat_dim: int; N: int >= 2; T: type")
      .Shape(SparseConcatShape)
      .Gradient(RearrangedGradient)
      .Kernel(SparseConcat);
  registry
      .Op("SparseSlice(indices: int64, values: T, shape: int64, start: int64, size: int64) -> "
          "(output_indices: int64, output_values: T, output_shape: int64)")
      .Attrs("T: type")
      .Shape(SparseSliceShape)
      .Gradient(RearrangedGradient)
      .Kernel(SparseSlice);
}

}  // namespace thaw::impl
