// Sums and products that have a sparse operand.
#include <array>
#include <cmath>
#include <vector>

#include "kernels/array/transpose.h"
#include "kernels/segment/fold_rows.h"
#include "kernels/segment/rearranged.h"
#include "kernels/sparse/elements.h"
#include "kernels/sparse/operands.h"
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

Status SparseAddGradient(GradientContext& context) {
  const std::vector<Term> gradients =
      context.Ops("SparseAddGrad",
                  {context.gradient(1), context.input(0), context.input(3), context.output(0)}, {});
  context.Set(1, gradients[0]);
  context.Set(4, gradients[1]);
  return OkStatus();
}

Status SparseAddGradShape(ShapeContext& context) {
  for (int i = 0; i < 2; ++i) context.Set(i, {context.input(1 + i).dim(0)});
  return OkStatus();
}

// An entry whose sum fell below the threshold is missing from the sum, and gets zero.
Status SparseAddGrad(KernelContext& context) {
  const Tensor& sum_indices = context.input(3);
  THAW_REQUIRE(sum_indices.rank() == 2 && context.input(0).shape() == Shape{sum_indices.dim(0)},
               "backprop_val_grad must have a value for each row of sum_indices");
  const int64_t rank = sum_indices.dim(1);
  const auto index = [&](const Tensor& indices, int64_t entry) {
    return indices.values<int64_t>().subspan(entry * rank, rank);
  };
  for (int i = 0; i < 2; ++i) {
    const Tensor& indices = context.input(1 + i);
    THAW_REQUIRE(indices.rank() == 2 && indices.dim(1) == rank, "indices of shapes ",
                 indices.shape(), " and ", sum_indices.shape(), " do not match");
    Tensor& gradient =
        context.SetOutput(i, Tensor::Zeros(context.output_type(i), {indices.dim(0)}));
    for (int64_t entry = 0, place = 0; entry < indices.dim(0) && place < sum_indices.dim(0);) {
      const auto order = CompareIndices(index(indices, entry), index(sum_indices, place));
      if (std::is_eq(order)) CopyElements(context.input(0), place, gradient, entry, 1);
      if (std::is_lteq(order)) ++entry;
      if (std::is_gteq(order)) ++place;
    }
  }
  return OkStatus();
}

Status SparseTensorDenseAdd(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SparseTensor a, ReadSparseAddend(context));
  return AddEntries(a.Widened(), a.shape.Strides(), context.SetOutput(0, context.input(3).Clone()),
                    context.pool());
}

Status SparseTensorDenseAddGradient(GradientContext& context) {
  context.Set(1, context.Op("GatherNd", {context.gradient(), context.input(0)}));
  context.Set(3, context.gradient());
  return OkStatus();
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

Status SparseReduceSumGradient(GradientContext& context) {
  const Term shape = context.input(2);
  const Term rank = context.Op("Size", {shape});
  const Term axes = context.Op("FloorMod", {context.input(3), rank});
  const Term is_kept =
      context.Cast(context.Op("UnsortedSegmentProd", {context.Op("ZerosLike", {axes}), axes, rank}),
                   DType::kInt64);
  const Term kept_dims = shape * is_kept + (1 - is_kept);
  const Term gradient = context.Op("Reshape", {context.gradient(), kept_dims});
  context.Set(1, context.Op("GatherNd", {gradient, context.input(0) * is_kept}));
  return OkStatus();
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
  THAW_ASSIGN_OR_RETURN(SparseTensor a, ReadSparseFactor(context));
  a = a.Widened();
  Tensor b = context.input(3);
  THAW_RETURN_IF_ERROR(a.CheckBounds());
  Tensor rows = a.Offsets({1, 0});
  Tensor columns = a.Offsets({0, 1});
  if (context.attrs().Bool("adjoint_a")) {
    std::swap(rows, columns);
    std::swap(a.shape[0], a.shape[1]);
    a.values = ConjugateOf(a.values);
  }
  if (context.attrs().Bool("adjoint_b")) b = ConjugateOf(Transposed(b, {1, 0}, context.pool()));
  return FoldRows({.row_size = b.dim(1),
                   .targets = rows.values<int64_t>(),
                   .sources = columns.data<int64_t>(),
                   .weights = a.values,
                   .initial = Tensor::Zeros(b.dtype(), {})},
                  b, context.Allocate(0, {a.shape[0], b.dim(1)}), context.pool());
}

Status SparseTensorDenseMatMulGradient(GradientContext& context) {
  const bool adjoint_a = context.attrs().Bool("adjoint_a");
  const bool adjoint_b = context.attrs().Bool("adjoint_b");
  const auto as_used = [&](Term b) {
    return adjoint_b ? context.Conj(context.Op("Transpose", {b, context.Ints({1, 0})})) : b;
  };
  const Term indices = context.input(0);
  const Term gradient = context.gradient();
  context.Set(3, as_used(context.Op("SparseTensorDenseMatMul",
                                    {indices, context.input(1), context.input(2), gradient},
                                    {{"adjoint_a", Attr::Of(!adjoint_a)}})));

  const auto rows_at = [&](Term matrix, bool by_column) {
    const Term rows =
        context.Op("GatherV2", {indices, context.Int(by_column ? 1 : 0), context.Int(1)});
    return context.Op("Gather", {matrix, rows});
  };
  const Term products =
      rows_at(gradient, adjoint_a) * context.Conj(rows_at(as_used(context.input(3)), !adjoint_a));
  const Term values = context.Op("Sum", {products, context.Int(1)});
  context.Set(1, adjoint_a ? context.Conj(values) : values);
  return OkStatus();
}

}  // namespace

void RegisterSparseArithmetic(Registry& registry) {
  registry
      .Op("SparseAdd(a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, b_values: T, "
          "b_shape: int64, thresh: Treal) -> (sum_indices: int64, sum_values: T, sum_shape: int64)")
      .Attrs("T: {numbers, quantized}; Treal: reals")
      .Shape(SparseAddShape)
      .Gradient(SparseAddGradient)
      .Kernel(SparseAdd)
      .ComputeAs("T", WidenNarrow);
  registry
      .Op("SparseAddGrad(backprop_val_grad: T, a_indices: int64, b_indices: int64, "
          "sum_indices: int64) -> (a_val_grad: T, b_val_grad: T)")
      .Attrs("T: {numbers, quantized}")
      .Shape(SparseAddGradShape)
      .Gradient(RearrangedGradient)
      .Kernel(SparseAddGrad);
  registry
      .Op("SparseTensorDenseAdd(a_indices: Tindices, a_values: T, a_shape: Tindices, b: T) -> "
          "(output: T)")
      .Attrs("T: {numbers, quantized}; Tindices: indices")
      .Shape(SameAsInput<3>)
      .Gradient(SparseTensorDenseAddGradient)
      .Kernel(SparseTensorDenseAdd)
      .ComputeAs("T", WidenNarrow);
  registry
      .Op("SparseReduceSum(input_indices: int64, input_values: T, input_shape: int64, "
          "reduction_axes: int32) -> (output: T)")
      .Attrs("keep_dims: bool = false; T: {numbers, quantized}")
      .Shape(SparseReduceSumShape)
      .Gradient(SparseReduceSumGradient)
      .Kernel(SparseReduceSum)
      .ComputeAs("T", WidenNarrow);
  registry
      .Op("SparseTensorDenseMatMul(a_indices: Tindices, a_values: T, a_shape: int64, b: T) -> "
          "(product: T)")
      .Attrs(
          "T: numbers; Tindices: indices = int64; adjoint_a: bool = false; "
          "adjoint_b: bool = false")
      .Shape(SparseTensorDenseMatMulShape)
      .Gradient(SparseTensorDenseMatMulGradient)
      .Kernel(SparseTensorDenseMatMul)
      .ComputeAs("T", WidenNarrow);
}

}  // namespace thaw::impl
