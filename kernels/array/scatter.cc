#include "kernels/array/scatter.h"

#include <span>

#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/register.h"
#include "kernels/array/run_copier.h"
#include "kernels/array/writable.h"

namespace thaw::impl {
namespace {

template <ScatterMode kMode, typename T>
T Combined(T a, T b) {
  if constexpr (kHalves.contains(kDTypeOf<T>)) {
    return T(Combined<kMode>(static_cast<float>(a), static_cast<float>(b)));
  } else if constexpr (kMode == ScatterMode::kAdd) {
    return a + b;
  } else if constexpr (kMode == ScatterMode::kSub) {
    return a - b;
  } else if constexpr (kMode == ScatterMode::kMul) {
    const auto product = a * b;  // Named, as GCC warns of `*` where the result is a bool.
    return product;
  } else if constexpr (kMode == ScatterMode::kDiv) {
    // The lowest integer over -1 would trap.
    if constexpr (kSigned.contains(kDTypeOf<T>)) return b == -1 ? -a : a / b;
    return a / b;
  } else {
    const bool is_nan = b != b;  // NOLINT(misc-redundant-expression)
    return is_nan || (kMode == ScatterMode::kMin ? b < a : a < b) ? b : a;
  }
}

using CombineRun = void (*)(const void* from, void* to, int64_t count);

template <ScatterMode kMode, typename T>
void CombineElements(const void* from, void* to, int64_t count) {
  const T* __restrict source = static_cast<const T*>(from);
  T* __restrict target = static_cast<T*>(to);
  for (int64_t i = 0; i < count; ++i) target[i] = Combined<kMode>(std::move(target[i]), source[i]);
}

// Null where the dtype is not one of `kTypes`.
template <ScatterMode kMode, DTypeSet kTypes>
CombineRun CombinerAmong(DType dtype) {
  CombineRun found = nullptr;
  Dispatch<kTypes>(dtype, [&]<typename T>() { found = CombineElements<kMode, T>; }).IgnoreError();
  return found;
}

CombineRun FindCombiner(ScatterMode mode, DType dtype) {
  using enum ScatterMode;
  switch (mode) {
    case kAdd:
      return CombinerAmong<kAdd, kNumbers | DType::kBool | DType::kString>(dtype);
    case kSub:
      return CombinerAmong<kSub, kNumbers | DType::kBool>(dtype);
    case kMul:
      return CombinerAmong<kMul, kNumbers | DType::kBool>(dtype);
    case kDiv:
      return CombinerAmong<kDiv, kNumbers>(dtype);
    case kMin:
      return CombinerAmong<kMin, kReals | DType::kBool>(dtype);
    case kMax:
      return CombinerAmong<kMax, kReals | DType::kBool>(dtype);
    default:
      return nullptr;
  }
}

// `rows` are in range, or negative to be skipped. `updates` has one row for each, or is a scalar.
Status ApplyToRows(Tensor& target, std::span<const int64_t> rows, int64_t width, Tensor updates,
                   ScatterMode mode) {
  const DType dtype = target.dtype();
  if (rows.empty() || width == 0) return OkStatus();
  if (mode == ScatterMode::kDiv && kIntegers.contains(StorageType(dtype))) {
    THAW_RETURN_IF_ERROR(CheckDivisors(updates));
  }
  const int64_t row_bytes = width * SizeOf(dtype);
  const int64_t step = updates.rank() == 0 ? 0 : row_bytes;
  if (updates.rank() == 0) {
    Tensor row(dtype, {width});
    for (int64_t i = 0; i < width; ++i) CopyElements(updates, 0, row, i, 1);
    updates = std::move(row);
  }
  const auto for_each_row = [&](auto apply) {
    const char* from = updates.data<char>();
    char* to = target.data<char>();
    for (int64_t row : rows) {
      if (row >= 0) apply(from, to + row * row_bytes);
      from += step;
    }
  };
  if (mode == ScatterMode::kUpdate) {
    WithRunCopier(dtype, width, for_each_row);
    return OkStatus();
  }
  const CombineRun combine = FindCombiner(mode, dtype);
  THAW_REQUIRE(combine != nullptr, "this operation is not defined for ", dtype);
  for_each_row([=](const char* from, char* to) { combine(from, to, width); });
  return OkStatus();
}

Status CheckScatterTarget(const Tensor& target, const Tensor& updates) {
  THAW_REQUIRE(target.rank() >= 1, "cannot scatter into a scalar");
  THAW_REQUIRE(updates.dtype() == target.dtype(), "cannot scatter ", updates, " into ", target);
  return OkStatus();
}

// `batch` is the shape of a list of indices, each into the first `depth` axes of `target`.
Status CheckUpdatesShape(const Tensor& target, Shape batch, int depth, const Tensor& updates) {
  batch.Append(target.shape().Slice(depth));
  THAW_REQUIRE(updates.shape() == batch, "updates has shape ", updates.shape(),
               ", but these indices into shape ", target.shape(), " need ", batch);
  return OkStatus();
}

// Scatters read a vector of indices as a column. GatherNd has to be given one.
Tensor AsIndexVectors(const Tensor& indices) {
  return indices.rank() == 1 ? indices.Reshaped({indices.size(), 1}) : indices;
}

Status IndexVectorsShape(ShapeContext& context) {
  const PartialShape& indices = context.input(0);
  context.Set(0, indices.rank() == 1 ? PartialShape{indices.dim(0), 1} : indices);
  return OkStatus();
}

Status IndexVectors(KernelContext& context) {
  context.SetOutput(0, AsIndexVectors(context.input(0)));
  return OkStatus();
}

// The slices of `term` that the node wrote to.
Term ScatteredSlices(GradientContext& context, Term term, Term indices) {
  const Term vectors = context.Op("_IndexVectors", {context.Cast(indices, DType::kInt64)});
  return context.Op("GatherNd", {term, vectors}, context.attrs());
}

Status ScatterNdKernel(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeFromTensor(context.input(2), "shape"));
  Tensor& output = context.SetOutput(
      0, Tensor::Zeros(context.output_type(0), std::move(shape), context.device().allocator()));
  // Handles have no sum.
  const auto mode = kHandles.contains(output.dtype()) ? ScatterMode::kUpdate : ScatterMode::kAdd;
  return ScatterAtNd(output, context.input(0), context.input(1), mode,
                     BadIndicesOf(context.attrs()));
}

Status ScatterNdGradient(GradientContext& context) {
  context.Set(1, ScatteredSlices(context, context.gradient(), context.input(0)));
  return OkStatus();
}

template <ScatterMode kMode>
Status TensorScatter(KernelContext& context) {
  return ScatterAtNd(WritableFirstInput(context), context.input(1), context.input(2), kMode,
                     BadIndicesOf(context.attrs()));
}

// For an op that adds input 2 to slices of input 0, subtracts it or puts it there. `slices` is the
// gradient at those. As in TensorFlow, an update that a later one overwrites still gets it.
Status SetUpdateGradients(GradientContext& context, ScatterMode mode, Term slices) {
  Term dx = context.gradient();
  if (mode == ScatterMode::kUpdate) {
    dx = context.Op(context.call().op->name,
                    {dx, context.input(1), ZerosShapedLike(context.input(2))}, context.attrs());
  }
  context.Set(0, dx);
  context.Set(2, mode == ScatterMode::kSub ? -slices : slices);
  return OkStatus();
}

template <ScatterMode kMode>
Status TensorScatterGradient(GradientContext& context) {
  return SetUpdateGradients(context, kMode,
                            ScatteredSlices(context, context.gradient(), context.input(1)));
}

// The values that equal the result share its gradient.
Status ScatterExtremeGradient(GradientContext& context) {
  const Term indices = context.input(1);
  const auto equal = [&](Term a, Term b) {
    return context.Cast(context.Op("Equal", {a, b}), a.dtype());
  };
  const Term kept = equal(context.input(0), context.output());
  const Term taken = equal(context.input(2), ScatteredSlices(context, context.output(), indices));
  const Term share =
      context.gradient() / context.Op("TensorScatterAdd", {kept, indices, taken}, context.attrs());
  context.Set(0, share * kept);
  context.Set(2, ScatteredSlices(context, share, indices) * taken);
  return OkStatus();
}

// Row numbers wrap around.
template <ScatterMode kMode>
Status InplaceRows(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Tensor& i = context.input(1);
  THAW_REQUIRE(i.rank() == 1, "i must be a vector, but has shape ", i.shape());
  THAW_REQUIRE(x.rank() >= 1, "x must have at least one axis");
  THAW_RETURN_IF_ERROR(CheckUpdatesShape(x, i.shape(), 1, context.input(2)));
  Tensor& y = WritableFirstInput(context);
  if (y.size() == 0) return OkStatus();
  if (DeviceLoops* device = DeviceLoops::For(y)) {
    device->Scatter(y, i, GatherSizes::Of(y.shape(), i.shape(), 0, 0), /*wraps=*/true,
                    context.input(2), kMode);
    return OkStatus();
  }
  Tensor rows = Convert(i, DType::kInt64);
  const int64_t limit = y.dim(0);
  for (int64_t& row : rows.values<int64_t>()) row = (row % limit + limit) % limit;
  return ApplyToRows(y, rows.values<int64_t>(), y.size() / limit, context.input(2), kMode);
}

template <ScatterMode kMode>
Status InplaceRowsGradient(GradientContext& context) {
  const Term rows = context.Op("FloorMod", {context.input(1), AxisSizeOf(context.input(0), 0)});
  return SetUpdateGradients(context, kMode, context.Op("Gather", {context.gradient(), rows}));
}

}  // namespace

Status ScatterRows(Tensor& target, const Tensor& indices, const Tensor& updates, ScatterMode mode) {
  THAW_RETURN_IF_ERROR(CheckScatterTarget(target, updates));
  if (updates.rank() > 0) {
    THAW_RETURN_IF_ERROR(CheckUpdatesShape(target, indices.shape(), 1, updates));
  }
  if (DeviceLoops* device = DeviceLoops::For(target)) {
    device->Scatter(target, indices, GatherSizes::Of(target.shape(), indices.shape(), 0, 0),
                    /*wraps=*/false, updates, mode);
    return OkStatus();
  }
  const Indices rows(indices);
  THAW_RETURN_IF_ERROR(CheckIndexRange(rows, target.dim(0), "indices", indices.shape()));
  return ApplyToRows(target, {rows.begin(), rows.end()}, target.shape().Product(1, target.rank()),
                     updates, mode);
}

Status ScatterAtNd(Tensor& target, const Tensor& indices, const Tensor& updates, ScatterMode mode,
                   BadIndices policy) {
  THAW_RETURN_IF_ERROR(CheckScatterTarget(target, updates));
  THAW_REQUIRE(indices.rank() >= 1, "indices must have at least one axis");
  const Tensor vectors = AsIndexVectors(indices);
  const int64_t depth = vectors.shape().back();
  THAW_REQUIRE(depth <= target.rank(), "each index has ", depth,
               " coordinates, but the output has shape ", target.shape());
  THAW_RETURN_IF_ERROR(
      CheckUpdatesShape(target, vectors.shape().Slice(0, vectors.rank() - 1), depth, updates));
  if (DeviceLoops* device = DeviceLoops::For(target)) {
    device->ScatterNd(target, vectors, policy, updates, mode);
    return OkStatus();
  }
  THAW_ASSIGN_OR_RETURN(const Tensor rows, FlattenNdIndices(vectors, target.shape(), policy));
  return ApplyToRows(target, rows.values<int64_t>(), target.shape().Product(depth, target.rank()),
                     updates, mode);
}

void RegisterArrayScatterOps(Registry& registry) {
  using enum ScatterMode;
  registry.Op("ScatterNd(indices: Tindices, updates: T, shape: Tindices) -> (output: T)")
      .Attrs("T: type; Tindices: {int16, indices}")
      .Attrs(kBadIndicesAttr)
      .Shape(ShapeSpelledByInput<2>)
      .Kernel(ScatterNdKernel)
      .Gradient(ScatterNdGradient);
  registry.Op("_IndexVectors(indices: int64) -> (vectors: int64)")
      .Shape(IndexVectorsShape)
      .Kernel(IndexVectors);

  constexpr std::string_view kSummable = "T: {numbers, quantized, bool}; Tindices: indices";
  constexpr std::string_view kOrdered = "T: {reals, quantized, bool}; Tindices: indices";
  const auto scatter = [&](std::string_view head, std::string_view attrs, KernelFunction kernel,
                           GradientFunction gradient) {
    registry.Op(Cat(head, ": T, indices: Tindices, updates: T) -> (output: T)"))
        .Attrs(attrs)
        .Attrs(kBadIndicesAttr)
        .Shape(SameAsInput<>)
        .Kernel(kernel)
        .Gradient(gradient);
  };
  scatter("TensorScatterUpdate(tensor", "T: type; Tindices: {int16, uint16, indices}",
          TensorScatter<kUpdate>, TensorScatterGradient<kUpdate>);
  scatter("TensorScatterAdd(tensor", kSummable, TensorScatter<kAdd>, TensorScatterGradient<kAdd>);
  scatter("TensorScatterSub(tensor", kSummable, TensorScatter<kSub>, TensorScatterGradient<kSub>);
  scatter("TensorScatterMin(tensor", kOrdered, TensorScatter<kMin>, ScatterExtremeGradient);
  scatter("TensorScatterMax(tensor", kOrdered, TensorScatter<kMax>, ScatterExtremeGradient);
  scatter("ScatterNdNonAliasingAdd(input", kSummable, TensorScatter<kAdd>,
          TensorScatterGradient<kAdd>);

  const auto inplace = [&](std::string_view name, std::string_view attrs, KernelFunction kernel,
                           GradientFunction gradient) {
    registry.Op(Cat(name, "(x: T, i: int32, v: T) -> (y: T)"))
        .Attrs(attrs)
        .Shape(SameAsInput<>)
        .Kernel(kernel)
        .Gradient(gradient);
  };
  inplace("InplaceUpdate", "T: type", InplaceRows<kUpdate>, InplaceRowsGradient<kUpdate>);
  inplace("InplaceAdd", "T: numbers", InplaceRows<kAdd>, InplaceRowsGradient<kAdd>);
  inplace("InplaceSub", "T: numbers", InplaceRows<kSub>, InplaceRowsGradient<kSub>);
}

}  // namespace thaw::impl
