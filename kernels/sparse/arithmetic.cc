// Sums and products that have a sparse operand.
#include <array>
#include <cmath>
#include <vector>

#include "kernels/array/transpose.h"
#include "kernels/segment/fold_rows.h"
#include "kernels/sparse/elements.h"
#include "kernels/sparse/ops.h"
#include "kernels/sparse/sparse_tensor.h"

namespace thaw::impl {
namespace {

// Adds each value to the element of `dense` that `strides` leads its index to.
Status AddEntries(const SparseTensor& sparse, const Shape& strides, Tensor& dense,
                  ThreadPool& pool) {
  THAW_RETURN_IF_ERROR(sparse.CheckBounds());
  const Tensor offsets = sparse.Offsets(strides);
  return FoldRows({.targets = offsets.values<int64_t>()}, sparse.values, dense, pool);
}

// Merges the sorted runs [0, boundary) and [boundary, size) of `both`, and returns the
// entries to keep. Where two have one index, the first takes their sum, if that is large enough.
template <typename T>
std::vector<int64_t> MergeEntries(SparseTensor& both, int64_t boundary, double threshold) {
  std::vector<int64_t> kept;
  T* values = both.values.data<T>();
  int64_t a = 0;
  int64_t b = boundary;
  while (a < boundary && b < both.size()) {
    const auto order = CompareIndices(both.index(a), both.index(b));
    if (std::is_neq(order)) {
      kept.push_back(std::is_lt(order) ? a++ : b++);
      continue;
    }
    values[a] += values[b++];
    using Magnitude = std::conditional_t<std::is_integral_v<T>, double, T>;
    if (threshold <= std::abs(static_cast<Magnitude>(values[a]))) kept.push_back(a);
    ++a;
  }
  while (a < boundary) kept.push_back(a++);
  while (b < both.size()) kept.push_back(b++);
  return kept;
}

Status SparseAddShape(ShapeContext& context) {
  SetSparseShapes(context, kUnknown, KnownSparseRank(context, 0, 2));
  return OkStatus();
}

Status SparseAdd(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SparseTensor a, SparseTensor::FromInputs(context, 0));
  THAW_ASSIGN_OR_RETURN(const SparseTensor b, SparseTensor::FromInputs(context, 3));
  THAW_REQUIRE(a.shape == b.shape, "the dense shapes ", a.shape, " and ", b.shape, " differ");
  const Tensor& threshold = context.input(6);
  THAW_REQUIRE(threshold.rank() == 0, "thresh must be a scalar, but has shape ", threshold.shape());
  SparseTensor both{AppendRows(std::array{a.indices, b.indices}),
                    AppendRows(std::array{a.values, b.values}), a.shape};
  std::vector<int64_t> kept;
  THAW_RETURN_IF_ERROR(Dispatch<kComputeTypes>(a.values.dtype(), [&]<typename T>() {
    kept = MergeEntries<T>(both, a.size(), RealAt(threshold));
  }));
  both.Pick(kept).MoveToOutputs(context);
  return OkStatus();
}

Status SparseTensorDenseAdd(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SparseTensor a, SparseTensor::FromInputs(context));
  const Tensor& b = context.input(3);
  THAW_REQUIRE(a.shape == b.shape(), "the sparse operand has shape ", a.shape,
               ", but the dense one ", b.shape());
  return AddEntries(a, a.shape.Strides(), context.SetOutput(0, b.Clone()), context.pool());
}

struct SparseReduction {
  Shape output;
  Shape strides;  // For each axis of the input; zero where it is summed over.
};

StatusOr<SparseReduction> PlanSparseReduction(const Shape& shape, const Tensor& axes,
                                              bool keep_dims) {
  THAW_REQUIRE(axes.rank() <= 1, "reduction_axes must be a scalar or a vector, but has shape ",
               axes.shape());
  Shape is_kept = Shape::Filled(shape.rank(), 1);
  Shape kept_dims = shape;
  for (int64_t listed : ToDims(axes)) {
    THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(listed, shape.rank()));
    is_kept[axis] = 0;
    kept_dims[axis] = 1;
  }
  SparseReduction reduction{.strides = kept_dims.Strides()};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    reduction.strides[axis] *= is_kept[axis];
    if (keep_dims || is_kept[axis] != 0) reduction.output.push_back(kept_dims[axis]);
  }
  return reduction;
}

Status SparseReduceSumShape(ShapeContext& context) {
  const PartialShape shape = context.ShapeFromInput(2);
  if (!shape.has_rank() || context.value(3) == nullptr) return OkStatus();
  THAW_ASSIGN_OR_RETURN(
      const SparseReduction reduction,
      PlanSparseReduction(shape.dims(), *context.value(3), context.attrs().Bool("keep_dims")));
  context.Set(0, reduction.output);
  return OkStatus();
}

Status SparseReduceSum(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SparseTensor sparse, SparseTensor::FromInputs(context));
  THAW_ASSIGN_OR_RETURN(
      const SparseReduction reduction,
      PlanSparseReduction(sparse.shape, context.input(3), context.attrs().Bool("keep_dims")));
  Tensor& sums = context.SetOutput(0, Tensor::Zeros(sparse.values.dtype(), reduction.output));
  return AddEntries(sparse, reduction.strides, sums, context.pool());
}

Tensor ConjugateOf(const Tensor& tensor) {
  if (!kComplexes.contains(tensor.dtype())) return tensor;
  Tensor conjugate = tensor.Clone();
  Dispatch<kComplexes>(tensor.dtype(), [&]<typename T>() {
    for (T& value : conjugate.values<T>()) value = std::conj(value);
  }).IgnoreError();
  return conjugate;
}

Status SparseTensorDenseMatMulShape(ShapeContext& context) {
  context.Set(0, {context.ShapeFromInput(2).dim(context.attrs().Bool("adjoint_a") ? 1 : 0),
                  context.input(3).dim(context.attrs().Bool("adjoint_b") ? 0 : 1)});
  return OkStatus();
}

// Each entry of `a` adds a multiple of one row of `b` to one row of the product.
Status SparseTensorDenseMatMul(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(SparseTensor a, SparseTensor::FromInputs(context));
  Tensor b = context.input(3);
  THAW_REQUIRE(a.rank() == 2 && b.rank() == 2, "the operands must be matrices, but have shapes ",
               a.shape, " and ", b.shape());
  THAW_RETURN_IF_ERROR(a.CheckBounds());
  Tensor rows = a.Offsets({1, 0});
  Tensor columns = a.Offsets({0, 1});
  if (context.attrs().Bool("adjoint_a")) {
    std::swap(rows, columns);
    std::swap(a.shape[0], a.shape[1]);
    a.values = ConjugateOf(a.values);
  }
  if (context.attrs().Bool("adjoint_b")) b = ConjugateOf(Transposed(b, {1, 0}, context.pool()));
  THAW_REQUIRE(a.shape[1] == b.dim(0), "cannot multiply ", a.shape, " by ", b.shape());
  return FoldRows({.row_size = b.dim(1),
                   .targets = rows.values<int64_t>(),
                   .sources = columns.data<int64_t>(),
                   .weights = a.values,
                   .initial = Tensor::Zeros(b.dtype(), {})},
                  b, context.Allocate(0, {a.shape[0], b.dim(1)}), context.pool());
}

}  // namespace

void RegisterSparseArithmetic(Registry& registry) {
  registry
      .Op("SparseAdd(a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, b_values: T, "
          "b_shape: int64, thresh: Treal) -> (sum_indices: int64, sum_values: T, sum_shape: int64)")
      .Attrs("T: {numbers, quantized}; Treal: reals")
      .Shape(SparseAddShape)
      .Kernel(SparseAdd)
      .ComputeAs("T", WidenNarrow);
  registry
      .Op("SparseTensorDenseAdd(a_indices: Tindices, a_values: T, a_shape: Tindices, b: T) -> "
          "(output: T)")
      .Attrs("T: {numbers, quantized}; Tindices: indices")
      .Shape(SameAsInput<3>)
      .Kernel(SparseTensorDenseAdd)
      .ComputeAs("T", WidenNarrow);
  registry
      .Op("SparseReduceSum(input_indices: int64, input_values: T, input_shape: int64, "
          "reduction_axes: int32) -> (output: T)")
      .Attrs("keep_dims: bool = false; T: {numbers, quantized}")
      .Shape(SparseReduceSumShape)
      .Kernel(SparseReduceSum)
      .ComputeAs("T", WidenNarrow);
  registry
      .Op("SparseTensorDenseMatMul(a_indices: Tindices, a_values: T, a_shape: int64, b: T) -> "
          "(product: T)")
      .Attrs(
          "T: numbers; Tindices: indices = int64; adjoint_a: bool = false; "
          "adjoint_b: bool = false")
      .Shape(SparseTensorDenseMatMulShape)
      .Kernel(SparseTensorDenseMatMul)
      .ComputeAs("T", WidenNarrow);
}

}  // namespace thaw::impl
