// Ops that repeat values.
#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/register.h"
#include "kernels/array/strided_view.h"
#include "kernels/containers/variant_math.h"

namespace thaw::impl {
namespace {

Status FillKernel(KernelContext& context) {
  const Tensor& dims = context.input(0);
  const Tensor& value = context.input(1);
  // Old graphs give a scalar for one size, and a vector for the value.
  THAW_REQUIRE(dims.rank() <= 1, "dims must be a vector, but has shape ", dims.shape());
  THAW_REQUIRE(value.rank() <= 1 && value.size() == 1, "value must be a scalar, but has shape ",
               value.shape());
  context.SetOutput(0, FilledTensor(ToDims(dims), value, context.pool()));
  return OkStatus();
}

Status FillGradient(GradientContext& context) {
  const Term total = context.Op("_SumTo", {context.gradient(), context.Ints({})});
  context.Set(1, context.ReshapeLike(total, context.input(1)));
  return OkStatus();
}

// Zeros whatever `init` says, so that results never depend on old memory.
Status EmptyKernel(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeFromTensor(context.input(0), "shape"));
  context.SetOutput(
      0, Tensor::Zeros(context.output_type(0), std::move(shape), context.device().allocator()));
  return OkStatus();
}

Status ZerosLikeKernel(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Tensor zeros, NestedZerosLike(context.input(0)));
  context.SetOutput(0, std::move(zeros));
  return OkStatus();
}

Status OnesLikeKernel(KernelContext& context) {
  const Tensor one = Convert(Tensor::Scalar(1), context.output_type(0));
  context.SetOutput(0, FilledTensor(context.input(0).shape(), one, context.pool()));
  return OkStatus();
}

Status BroadcastToKernel(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(1), "shape"));
  THAW_ASSIGN_OR_RETURN(const StridedView view, StridedView::Broadcast(input.shape(), shape));
  context.SetOutput(0, ReadView(input, view, context.pool()));
  return OkStatus();
}

Status BroadcastToGradient(GradientContext& context) {
  context.Set(0, context.SumLike(context.gradient(), context.input(0)));
  return OkStatus();
}

// Sizes and multiples may be unknown.
StatusOr<Shape> TiledShape(Shape shape, const Shape& multiples) {
  THAW_REQUIRE(multiples.rank() == shape.rank(), "multiples has ", multiples.rank(),
               " entries, but the input has shape ", PartialShape(shape));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] < 0 || multiples[axis] < 0) {
      shape[axis] = kUnknown;
    } else {
      THAW_REQUIRE(!__builtin_mul_overflow(shape[axis], multiples[axis], &shape[axis]),
                   "multiples ", multiples, " makes too large a result");
    }
  }
  return shape;
}

Status TileShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  const PartialShape multiples = context.ShapeFromInput(1);
  context.Set(0, PartialShape::OfRank(std::max(input.rank(), multiples.rank())));
  if (!input.has_rank() || !multiples.has_rank()) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const Shape shape, TiledShape(input.dims(), multiples.dims()));
  context.Set(0, shape);
  return OkStatus();
}

Status TileKernel(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Shape multiples, ShapeFromTensor(context.input(1), "multiples"));
  THAW_ASSIGN_OR_RETURN(Shape shape, TiledShape(input.shape(), multiples));
  const Shape strides = input.shape().Strides();
  StridedView view;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (multiples[axis] != 1) view.AddAxis(multiples[axis], 0);
    if (input.dim(axis) != 1) view.AddAxis(input.dim(axis), strides[axis]);
  }
  context.SetOutput(0, ReadView(input, view, context.pool()).Reshaped(std::move(shape)));
  return OkStatus();
}

// Tiling is broadcasting along a new axis in front of each old one.
Status TileGradient(GradientContext& context) {
  const Term shape = context.ShapeOf(context.input(0));
  const auto with_new_axes = [&](Term sizes) {
    const Term pairs = context.Op("Pack", {sizes, shape}, {{"axis", Attr::Int(1)}});
    return context.Op("Reshape", {pairs, context.Ints({-1})});
  };
  const Term multiples = context.Cast(context.input(1), DType::kInt32);
  const Term tiles = context.Op("Reshape", {context.gradient(), with_new_axes(multiples)});
  const Term sum = context.Op("_SumTo", {tiles, with_new_axes(context.Op("OnesLike", {shape}))});
  context.Set(0, context.Op("Reshape", {sum, shape}));
  return OkStatus();
}

// Puts the new axis into the shape of the indices, and returns where it is.
StatusOr<int> InsertDepthAxis(Shape& shape, const Attrs& attrs, int64_t depth) {
  const int64_t given = attrs.Int("axis");
  THAW_REQUIRE(given >= -1 && given <= shape.rank(), "axis ", given, " is outside [-1, ",
               shape.rank(), "]");
  const int axis = given < 0 ? shape.rank() : static_cast<int>(given);
  shape.Insert(axis, depth);
  return axis;
}

Status OneHotShape(ShapeContext& context) {
  if (!context.input(0).has_rank()) return OkStatus();
  Shape shape = context.input(0).dims();
  THAW_RETURN_IF_ERROR(InsertDepthAxis(shape, context.attrs(), context.SizeFromInput(1)).status());
  context.Set(0, shape);
  return OkStatus();
}

Status OneHotKernel(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t depth, IntScalar(context.input(1), "depth"));
  THAW_REQUIRE(depth >= 0, "depth is ", depth, ", which is negative");
  const Tensor& on = context.input(2);
  const Tensor& off = context.input(3);
  THAW_REQUIRE(on.rank() == 0 && off.rank() == 0,
               "on_value and off_value must be scalars, but have shapes ", on.shape(), " and ",
               off.shape());
  Shape shape = context.input(0).shape();
  THAW_ASSIGN_OR_RETURN(const int axis, InsertDepthAxis(shape, context.attrs(), depth));
  if (DeviceLoops* device = DeviceLoops::For(on)) {
    device->OneHot(context.input(0), on, off, axis, context.Allocate(0, std::move(shape)));
    return OkStatus();
  }
  const int64_t inner = shape.Product(axis + 1, shape.rank());
  Tensor& output = context.SetOutput(0, FilledTensor(std::move(shape), off, context.pool()));
  const Indices indices(context.input(0));
  for (int64_t row = 0; row < indices.size(); row += inner) {
    for (int64_t i = 0; i < inner; ++i) {
      const int64_t hot = indices[row + i];
      if (hot >= 0 && hot < depth) CopyElements(on, 0, output, row * depth + hot * inner + i, 1);
    }
  }
  return OkStatus();
}

}  // namespace

void RegisterArrayFillOps(Registry& registry) {
  registry.Op("Fill(dims: index_type, value: T) -> (output: T)")
      .Attrs("T: type; index_type: indices = int32")
      .Shape(ShapeSpelledByInput<0>)
      .Kernel(FillKernel)
      .Gradient(FillGradient);
  registry.Op("Empty(shape: int32) -> (output: dtype)")
      .Attrs("dtype: type; init: bool = false")
      .Traits(kStateful)
      .Shape(ShapeSpelledByInput<0>)
      .Kernel(EmptyKernel);
  registry.Op("ZerosLike(x: T) -> (y: T)")
      .Attrs("T: type")
      .Shape(SameAsInput<>)
      .Kernel(ZerosLikeKernel)
      .Gradient(NoGradient);
  registry.Op("OnesLike(x: T) -> (y: T)")
      .Attrs("T: {numbers, bool}")
      .Traits(kShapeOnly)
      .Shape(SameAsInput<>)
      .Kernel(OnesLikeKernel)
      .Gradient(NoGradient);
  registry.Op("BroadcastTo(input: T, shape: Tidx) -> (output: T)")
      .Attrs("T: type; Tidx: indices = int32")
      .Shape(ShapeSpelledByInput<1>)
      .Kernel(BroadcastToKernel)
      .Gradient(BroadcastToGradient);
  registry.Op("Tile(input: T, multiples: Tmultiples) -> (output: T)")
      .Attrs("T: type; Tmultiples: indices = int32")
      .Shape(TileShape)
      .Kernel(TileKernel)
      .Gradient(TileGradient);
  registry.Op("OneHot(indices: TI, depth: int32, on_value: T, off_value: T) -> (output: T)")
      .Attrs("axis: int = -1; T: type; TI: {uint8, int8, indices} = int64")
      .Shape(OneHotShape)
      .Kernel(OneHotKernel)
      .Gradient(NoGradient);
}

}  // namespace thaw::impl
