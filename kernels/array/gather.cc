#include "kernels/array/gather.h"

#include <numeric>

#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/register.h"
#include "kernels/array/run_copier.h"
#include "kernels/array/scatter.h"

namespace thaw::impl {
namespace {

// Rows of an embedding table are rarely in cache, so ask for them this far ahead.
constexpr int64_t kPrefetchRows = 12;
// The processor follows a longer row by itself.
constexpr int64_t kPrefetchBytes = 256;
constexpr double kCyclesPerGatheredRow = 4;

// Copies `count` rows of `width` elements, picked from the matrix at `from`.
void CopyPickedRows(DType dtype, int64_t width, const char* from, const int64_t* rows,
                    int64_t count, char* to) {
  const int64_t row_bytes = width * SizeOf(dtype);
  const int64_t prefetched = std::min(row_bytes, kPrefetchBytes);
  WithRunCopier(dtype, width, [=]<typename Copy>(Copy copy) {
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (!requires { Copy::kRunBytes; }) {
        const char* ahead = from + rows[std::min(i + kPrefetchRows, count - 1)] * row_bytes;
        for (int64_t at = 0; at < prefetched; at += kAlignment) __builtin_prefetch(ahead + at);
        __builtin_prefetch(ahead + prefetched - 1);
      }
      copy(from + rows[i] * row_bytes, to + i * row_bytes);
    }
  });
}

// `result` must not be empty.
void GatherMatrices(const Tensor& params, const int64_t* rows, const GatherSizes& sizes,
                    Tensor& result, ThreadPool& pool) {
  const int64_t row_bytes = sizes.width * SizeOf(params.dtype());
  const double cost = kCyclesPerGatheredRow + 2 * kCyclesPerMovedByte * row_bytes;
  pool.ParallelFor(result.size() / sizes.width, cost, [&](int64_t first, int64_t last) {
    int64_t within = first % sizes.count;
    for (int64_t matrix = first / sizes.count; first < last; ++matrix, within = 0) {
      const int64_t count = std::min(sizes.count - within, last - first);
      CopyPickedRows(params.dtype(), sizes.width,
                     params.data<char>() + matrix * sizes.limit * row_bytes,
                     rows + matrix / sizes.outer * sizes.count + within, count,
                     result.data<char>() + first * row_bytes);
      first += count;
    }
  });
}

// The shape of the result. Makes `axis` and `batch_dims` count from the front. Sizes may be
// unknown.
StatusOr<Shape> ResolveGather(const Shape& params, const Shape& indices, int64_t& axis,
                              int64_t& batch_dims) {
  THAW_REQUIRE(params.rank() >= 1, "params must have at least one axis");
  THAW_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, params.rank()));
  THAW_REQUIRE(batch_dims >= -indices.rank() && batch_dims <= indices.rank(), "batch_dims is ",
               batch_dims, ", but indices has shape ", indices);
  if (batch_dims < 0) batch_dims += indices.rank();
  THAW_REQUIRE(batch_dims <= axis, "batch_dims (", batch_dims, ") must not exceed axis (", axis,
               ")");
  Shape shape = params.Slice(0, axis);
  for (int i = 0; i < batch_dims; ++i) {
    THAW_REQUIRE(params[i] == indices[i] || params[i] < 0 || indices[i] < 0, "params ", params,
                 " and indices ", indices, " differ on batch axis ", i);
  }
  for (int i = batch_dims; i < indices.rank(); ++i) shape.push_back(indices[i]);
  for (int i = axis + 1; i < params.rank(); ++i) shape.push_back(params[i]);
  return shape;
}

// Gather has neither the input `axis` nor the attribute `batch_dims`.
int64_t BatchDimsOf(const Attrs& attrs) {
  return attrs.Has("batch_dims") ? attrs.Int("batch_dims") : 0;
}

Status GatherShape(ShapeContext& context) {
  const bool has_axis = context.num_inputs() > 2;
  if (has_axis && context.value(2) == nullptr) return OkStatus();
  const int64_t axis = has_axis ? IntAt(*context.value(2)) : 0;
  THAW_ASSIGN_OR_RETURN(
      PartialShape shape,
      GatherAlongAxisShape(context.input(0), context.input(1), axis, BatchDimsOf(context.attrs())));
  context.Set(0, std::move(shape));
  return OkStatus();
}

class GatherKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    batch_dims_ = BatchDimsOf(context.attrs());
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    int64_t axis = 0;
    if (context.num_inputs() > 2) {
      THAW_ASSIGN_OR_RETURN(axis, IntScalar(context.input(2), "axis"));
    }
    THAW_ASSIGN_OR_RETURN(Tensor result, GatherAlongAxis(context.input(0), context.input(1), axis,
                                                         batch_dims_, context.pool()));
    context.SetOutput(0, std::move(result));
    return OkStatus();
  }

 private:
  int64_t batch_dims_ = 0;
};

// Adds each slice of input 0 to the place that it was gathered from, in zeros of the given shape.
Status Ungather(KernelContext& context) {
  const Tensor& slices = context.input(0);
  const Tensor& indices = context.input(1);
  THAW_ASSIGN_OR_RETURN(int64_t axis, IntScalar(context.input(2), "axis"));
  THAW_ASSIGN_OR_RETURN(const Shape dims, ShapeFromTensor(context.input(3), "shape"));
  int64_t batch_dims = BatchDimsOf(context.attrs());
  THAW_ASSIGN_OR_RETURN(const Shape shape, ResolveGather(dims, indices.shape(), axis, batch_dims));
  THAW_REQUIRE(slices.shape() == shape, "slices must have shape ", shape, ", but has shape ",
               slices.shape());
  Tensor& sums = context.SetOutput(0, Tensor::Zeros(slices.dtype(), dims, AllocatorBeside(slices)));
  if (slices.size() == 0) return OkStatus();
  const GatherSizes sizes = GatherSizes::Of(dims, indices.shape(), axis, batch_dims);
  if (DeviceLoops* device = DeviceLoops::For(sums)) {
    device->Scatter(sums, indices, sizes, /*wraps=*/false, slices, ScatterMode::kAdd);
    return OkStatus();
  }
  const Indices picks(indices);
  THAW_RETURN_IF_ERROR(CheckIndexRange(picks, dims[axis], "indices", indices.shape()));
  Tensor rows(DType::kInt64, {slices.size() / sizes.width});
  auto* row = rows.data<int64_t>();
  for (int64_t matrix = 0; matrix < rows.size() / sizes.count; ++matrix) {
    const int64_t* first = picks.begin() + matrix / sizes.outer * sizes.count;
    for (int64_t i = 0; i < sizes.count; ++i) *row++ = matrix * sizes.limit + first[i];
  }
  Tensor target = sums.Reshaped({sums.size() / sizes.width, sizes.width});
  return ScatterRows(target, rows, slices.Reshaped({rows.size(), sizes.width}), ScatterMode::kAdd);
}

Status UngatherGradient(GradientContext& context) {
  context.Set(0, context.Op("GatherV2", {context.gradient(), context.input(1), context.input(2)},
                            {{"batch_dims", context.attrs().Get("batch_dims")}}));
  return OkStatus();
}

Status GatheredRowsShape(ShapeContext& context) {
  context.Set(0, {kUnknown});
  context.Set(1, context.input(0));
  context.Set(2, context.input(2));
  return OkStatus();
}

// Restates a gather from a tensor of that shape as two: of some of its `rows`, and then of `picks`
// on the same axis from those. Unless the axis is the first, that takes all the rows.
Status GatheredRows(KernelContext& context) {
  const Tensor indices = Convert(context.input(0), DType::kInt64);
  THAW_ASSIGN_OR_RETURN(const int64_t given_axis, IntScalar(context.input(1), "axis"));
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeFromTensor(context.input(2), "shape"));
  THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given_axis, shape.rank()));
  if (axis == 0) shape[0] = indices.size();
  Tensor all(DType::kInt64, {shape[0]});
  std::iota(all.data<int64_t>(), all.data<int64_t>() + all.size(), 0);
  context.SetOutput(0, axis == 0 ? indices.Reshaped(all.shape()) : all);
  context.SetOutput(1, axis == 0 ? all.Reshaped(indices.shape()) : indices);
  context.SetOutput(2, FromDims(shape, DType::kInt32));
  return OkStatus();
}

Status GatherGradient(GradientContext& context) {
  const Term dy = context.gradient();
  const Term indices = context.input(1);
  const Term axis = context.num_inputs() > 2 ? context.input(2) : context.Int(0);
  const Tensor* known_axis = context.ValueOf(axis);
  const int64_t batch_dims = BatchDimsOf(context.attrs());
  if (batch_dims == 0 && known_axis != nullptr && IntAt(*known_axis) == 0) {
    context.SetRows(0, indices, dy);
    return OkStatus();
  }
  const Term shape = context.ShapeOf(context.input(0));
  if (batch_dims != 0 || (known_axis != nullptr && IntAt(*known_axis) > 0)) {
    context.Set(0, context.Op("_Ungather", {dy, indices, axis, shape},
                              {{"batch_dims", Attr::Int(batch_dims)}}));
    return OkStatus();
  }
  // Only the run will tell whether the axis is the first.
  const std::vector<Term> rows = context.Ops("_GatheredRows", {indices, axis, shape}, {});
  context.SetRows(0, rows[0], context.Op("_Ungather", {dy, rows[1], axis, rows[2]}));
  return OkStatus();
}

Status GatherNdShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(PartialShape shape, GatherAtNdShape(context.input(0), context.input(1)));
  context.Set(0, std::move(shape));
  return OkStatus();
}

Status GatherNdKernel(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Tensor result, GatherAtNd(context.input(0), context.input(1),
                                                  context.pool(), BadIndicesOf(context.attrs())));
  context.SetOutput(0, std::move(result));
  return OkStatus();
}

}  // namespace

// The extra axis stops ScatterNd from reading a single index as a list of rows.
Status GatherNdGradient(GradientContext& context) {
  const auto listed = [&](Term term) { return context.Op("ExpandDims", {term, context.Int(0)}); };
  const DType dtype = context.input(1).dtype() == DType::kInt64 ? DType::kInt64 : DType::kInt32;
  context.Set(0,
              context.Op("ScatterNd",
                         {listed(context.Cast(context.input(1), dtype)), listed(context.gradient()),
                          context.Cast(context.ShapeOf(context.input(0)), dtype)},
                         context.attrs()));
  return OkStatus();
}

StatusOr<Tensor> GatherAlongAxis(const Tensor& params, const Tensor& indices, int64_t axis,
                                 int64_t batch_dims, ThreadPool& pool) {
  const Shape& dims = params.shape();
  THAW_ASSIGN_OR_RETURN(Shape shape, ResolveGather(dims, indices.shape(), axis, batch_dims));
  Tensor result(params.dtype(), std::move(shape), AllocatorBeside(params));
  if (result.size() == 0) return result;
  const GatherSizes sizes = GatherSizes::Of(dims, indices.shape(), axis, batch_dims);
  if (DeviceLoops* device = DeviceLoops::For(result)) {
    device->Gather(params, indices, sizes, result);
    return result;
  }
  const Indices rows(indices);
  THAW_RETURN_IF_ERROR(CheckIndexRange(rows, dims[axis], "indices", indices.shape()));
  GatherMatrices(params, rows.begin(), sizes, result, pool);
  return result;
}

StatusOr<PartialShape> GatherAlongAxisShape(const PartialShape& params, const PartialShape& indices,
                                            int64_t axis, int64_t batch_dims) {
  if (!params.has_rank() || !indices.has_rank()) return PartialShape();
  THAW_ASSIGN_OR_RETURN(Shape shape,
                        ResolveGather(params.dims(), indices.dims(), axis, batch_dims));
  return PartialShape(std::move(shape));
}

StatusOr<Tensor> GatherAtNd(const Tensor& params, const Tensor& indices, ThreadPool& pool,
                            BadIndices policy) {
  THAW_ASSIGN_OR_RETURN(const PartialShape shape, GatherAtNdShape(params.shape(), indices.shape()));
  Tensor result(params.dtype(), shape.dims(), AllocatorBeside(params));
  const int64_t count = indices.shape().Product(0, indices.rank() - 1);
  if (count == 0) return result;
  THAW_REQUIRE(params.size() > 0, "cannot gather from params of shape ", params.shape(),
               ", which is empty");
  if (DeviceLoops* device = DeviceLoops::For(result)) {
    device->GatherNd(params, indices, policy, result);
    return result;
  }
  THAW_ASSIGN_OR_RETURN(const Tensor flat, FlattenNdIndices(indices, params.shape(), policy));
  const auto* rows = flat.data<int64_t>();
  const int64_t width = result.size() / count;
  if (policy == BadIndices::kRefuse) {
    GatherMatrices(params, rows, {.count = count, .width = width}, result, pool);
    return result;
  }
  ZeroElements(result, 0, result.size());
  for (int64_t i = 0; i < count; ++i) {
    if (rows[i] >= 0) CopyElements(params, rows[i] * width, result, i * width, width);
  }
  return result;
}

StatusOr<PartialShape> GatherAtNdShape(const PartialShape& params, const PartialShape& indices) {
  THAW_REQUIRE(params.rank() != 0, "params must have at least one axis");
  THAW_REQUIRE(indices.rank() != 0, "indices must have at least one axis");
  const int64_t depth = indices.dim(-1);
  if (!params.has_rank() || depth < 0) return PartialShape();
  THAW_REQUIRE(depth <= params.rank(), "each index has ", depth,
               " coordinates, but params has shape ", params);
  Shape shape = indices.dims().Slice(0, indices.rank() - 1);
  shape.Append(params.dims().Slice(depth));
  return PartialShape(std::move(shape));
}

void RegisterArrayGatherOps(Registry& registry) {
  registry.Op("Gather(params: Tparams, indices: Tindices) -> (output: Tparams)")
      .Attrs("validate_indices: bool = true; Tparams: type; Tindices: indices")
      .Shape(GatherShape)
      .Kernel<GatherKernel>()
      .Gradient(GatherGradient);
  registry.Op("GatherV2(params: Tparams, indices: Tindices, axis: Taxis) -> (output: Tparams)")
      .Attrs("batch_dims: int = 0; Tparams: type; Tindices: {int16, indices}; Taxis: indices")
      .Traits(kRearranges)
      .Shape(GatherShape)
      .Kernel<GatherKernel>()
      .Gradient(GatherGradient);
  registry.Op("_Ungather(slices: T, indices: Tindices, axis: Taxis, shape: int32) -> (sums: T)")
      .Attrs("batch_dims: int = 0; T: numbers; Tindices: integers; Taxis: indices")
      .Shape(ShapeSpelledByInput<3>)
      .Kernel(Ungather)
      .Gradient(UngatherGradient);
  registry
      .Op("_GatheredRows(indices: Tindices, axis: Taxis, shape: int32) -> "
          "(rows: int64, picks: int64, shape_of_rows: int32)")
      .Attrs("Tindices: integers; Taxis: indices")
      .Shape(GatheredRowsShape)
      .Kernel(GatheredRows);
  registry.Op("GatherNd(params: Tparams, indices: Tindices) -> (output: Tparams)")
      .Attrs("Tparams: type; Tindices: {int16, indices}")
      .Attrs(kBadIndicesAttr)
      .Shape(GatherNdShape)
      .Kernel(GatherNdKernel)
      .Gradient(GatherNdGradient);
}

}  // namespace thaw::impl
