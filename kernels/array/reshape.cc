// Ops whose output is the memory of their input, seen in another way.
#include "kernels/array/reshape.h"

#include "core/op.h"
#include "kernels/array/register.h"

namespace thaw::impl {

Status CompleteSizes(const Shape& input, Shape& sizes) {
  const std::span<const int64_t> given(sizes);  // A Shape would print negative sizes as "?".
  int free_axis = -1;
  bool has_zero = false;
  int64_t product = 1;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (sizes[axis] == -1) {
      THAW_REQUIRE(free_axis < 0, "only one size may be -1, but the shape is ", given);
      free_axis = axis;
    } else if (sizes[axis] == 0) {
      has_zero = true;
    } else {
      THAW_REQUIRE(sizes[axis] > 0, "shape ", given, " has a negative size");
      THAW_REQUIRE(!__builtin_mul_overflow(product, sizes[axis], &product), "shape ", given,
                   " has too many elements");
    }
  }
  const int64_t count = input.num_elements();
  int64_t free_size = 1;
  if (free_axis >= 0) {
    // Where both shapes have zeros, the other sizes decide.
    Shape counted = input;
    if (has_zero) std::replace(counted.begin(), counted.end(), 0, 1);
    free_size = counted.num_elements() / product;
  }
  THAW_REQUIRE((has_zero ? 0 : product * free_size) == count, "cannot reshape ", input, ", with ",
               Count(count, "element"), ", to ", given);
  if (free_axis >= 0) sizes[free_axis] = free_size;
  return OkStatus();
}

namespace {

Status ReshapeShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  const PartialShape target = context.ShapeFromInput(1);
  context.Set(0, target);
  if (!input.is_complete() || !target.has_rank()) return OkStatus();
  Shape sizes = target.dims();
  // A size that is only unknown may be a zero, which would leave nothing to infer from.
  const bool can_infer =
      context.value(1) != nullptr ||
      (std::count(sizes.begin(), sizes.end(), kUnknown) == 1 && input.dims().num_elements() > 0);
  if (!can_infer) return OkStatus();
  THAW_RETURN_IF_ERROR(CompleteSizes(input.dims(), sizes));
  context.Set(0, sizes);
  return OkStatus();
}

Status OutputReshaped(KernelContext& context, Shape shape) {
  context.SetOutput(0, context.TakeInput(0).Reshaped(std::move(shape)));
  return OkStatus();
}

Status ReshapeGradient(GradientContext& context) {
  context.Set(0, context.ReshapeLike(context.gradient(), context.input(0)));
  return OkStatus();
}

Status ReshapeKernel(KernelContext& context) {
  const Tensor& target = context.input(1);
  THAW_REQUIRE(target.rank() <= 1, "shape must be a vector, but has shape ", target.shape());
  Shape sizes = ToDims(target);
  THAW_RETURN_IF_ERROR(CompleteSizes(context.input(0).shape(), sizes));
  return OutputReshaped(context, std::move(sizes));
}

Status InsertUnitAxis(const Tensor& dim, Shape& shape) {
  THAW_REQUIRE(dim.size() == 1, "dim must hold one value, but has shape ", dim.shape());
  THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(IntAt(dim), shape.rank() + 1));
  shape.Insert(axis, 1);
  return OkStatus();
}

Status ExpandDimsShape(ShapeContext& context) {
  if (!context.input(0).has_rank()) return OkStatus();
  Shape shape = context.input(0).dims();
  if (context.value(1) == nullptr) {
    shape = Shape::Filled(shape.rank() + 1, kUnknown);
  } else {
    THAW_RETURN_IF_ERROR(InsertUnitAxis(*context.value(1), shape));
  }
  context.Set(0, shape);
  return OkStatus();
}

Status ExpandDims(KernelContext& context) {
  Shape shape = context.input(0).shape();
  THAW_RETURN_IF_ERROR(InsertUnitAxis(context.input(1), shape));
  return OutputReshaped(context, std::move(shape));
}

// Without `axes`, drops every axis of size 1.
StatusOr<Shape> SqueezedShape(const Shape& shape, const std::vector<int64_t>& axes) {
  constexpr int64_t kDropped = -2;
  Shape marked = shape;
  if (axes.empty()) std::replace(marked.begin(), marked.end(), int64_t{1}, kDropped);
  for (int64_t given : axes) {
    THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given, shape.rank()));
    THAW_REQUIRE(shape[axis] == 1 || shape[axis] == kUnknown, "cannot squeeze axis ", axis,
                 " of shape ", PartialShape(shape));
    marked[axis] = kDropped;
  }
  return Shape(std::span(marked.begin(), std::remove(marked.begin(), marked.end(), kDropped)));
}

Status SqueezeShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  const std::vector<int64_t>& axes = context.attrs().Ints("squeeze_dims");
  if (axes.empty() ? !input.is_complete() : !input.has_rank()) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const Shape shape, SqueezedShape(input.dims(), axes));
  context.Set(0, shape);
  return OkStatus();
}

class SqueezeKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    axes_ = context.attrs().Ints("squeeze_dims");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(Shape shape, SqueezedShape(context.input(0).shape(), axes_));
    return OutputReshaped(context, std::move(shape));
  }

 private:
  std::vector<int64_t> axes_;
};

// An element that splits into several adds an axis; several that join use up the last one.
StatusOr<Shape> BitcastedShape(Shape shape, const OpCall& call) {
  const DType from = call.input_types[0];
  const DType to = call.output_types[0];
  if (SizeOf(from) > SizeOf(to)) shape.push_back(SizeOf(from) / SizeOf(to));
  if (SizeOf(from) >= SizeOf(to)) return shape;
  const int64_t parts = SizeOf(to) / SizeOf(from);
  THAW_REQUIRE(shape.rank() > 0 && (shape.back() == parts || shape.back() == kUnknown),
               "to bitcast ", from, " to ", to, " the last axis must have size ", parts,
               ", but the shape is ", PartialShape(shape));
  return shape.Slice(0, shape.rank() - 1);
}

Status BitcastShape(ShapeContext& context) {
  if (!context.input(0).has_rank()) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const Shape shape, BitcastedShape(context.input(0).dims(), context.call()));
  context.Set(0, shape);
  return OkStatus();
}

Status BitcastKernel(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Shape shape, BitcastedShape(context.input(0).shape(), context.call()));
  context.SetOutput(0, context.input(0).Reinterpreted(context.output_type(0), std::move(shape)));
  return OkStatus();
}

Status EnsuredShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(PartialShape shape,
                        MergeShapes(context.input(0), context.attrs().GetShape("shape")));
  context.Set(0, std::move(shape));
  return OkStatus();
}

Status ForwardInput(KernelContext& context) {
  context.SetOutput(0, context.TakeInput(0));
  return OkStatus();
}

Status EnsureShape(KernelContext& context) {
  const PartialShape& expected = context.attrs().GetShape("shape");
  THAW_REQUIRE(expected.IsCompatibleWith(context.input(0).shape()), "the input has shape ",
               context.input(0).shape(), ", but must have shape ", expected);
  return ForwardInput(context);
}

}  // namespace

void RegisterArrayReshapeOps(Registry& registry) {
  registry.Op("Reshape(tensor: T, shape: Tshape) -> (output: T)")
      .Attrs("T: type; Tshape: indices = int32")
      .Traits(kRearranges)
      .Shape(ReshapeShape)
      .Kernel(ReshapeKernel)
      .Gradient(ReshapeGradient);
  registry.Op("ExpandDims(input: T, dim: Tdim) -> (output: T)")
      .Attrs("T: type; Tdim: indices = int32")
      .Traits(kRearranges)
      .Shape(ExpandDimsShape)
      .Kernel(ExpandDims)
      .Gradient(ReshapeGradient);
  registry.Op("Squeeze(input: T) -> (output: T)")
      .Attrs("T: type; squeeze_dims: list(int) >= 0 = []")
      .Traits(kRearranges)
      .Shape(SqueezeShape)
      .Kernel<SqueezeKernel>()
      .Gradient(ReshapeGradient);
  registry.Op("Bitcast(input: T) -> (output: type)")
      .Attrs("T: {numbers, quantized}; type: {numbers, quantized}")
      .Shape(BitcastShape)
      .Kernel(BitcastKernel)
      .Gradient(NoGradient);
  registry.Op("EnsureShape(input: T) -> (output: T)")
      .Attrs("shape: shape; T: type")
      .Shape(EnsuredShape)
      .Kernel(EnsureShape)
      .Gradient(PassGradients);
  // No kernel writes to memory that another tensor shares, so there is nothing to copy.
  registry.Op("DeepCopy(x: T) -> (y: T)")
      .Attrs("T: type")
      .Shape(SameAsInput<>)
      .Kernel(ForwardInput)
      .Gradient(PassGradients);
}

}  // namespace thaw::impl
