// Padding with a constant, or with a mirror image.
#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/margins.h"
#include "kernels/array/register.h"
#include "kernels/array/scatter.h"

namespace thaw::impl {
namespace {

template <StatusOr<Shape> (Margins::*kApply)(Shape) const>
Status ShapeWithMargins(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  context.Set(0, PartialShape::OfRank(input.rank()));
  if (!input.has_rank() || context.value(1) == nullptr) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const Margins margins,
                        Margins::Read(*context.value(1), input.rank(), "paddings"));
  THAW_ASSIGN_OR_RETURN(const Shape shape, (margins.*kApply)(input.dims()));
  context.Set(0, shape);
  return OkStatus();
}

Status ConstantPad(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Margins margins,
                        Margins::Read(context.input(1), input.rank(), "paddings"));
  const Tensor value =
      context.num_inputs() > 2 ? context.input(2) : Tensor::Zeros(input.dtype(), {});
  THAW_REQUIRE(value.rank() == 0, "constant_values must be a scalar, but has shape ",
               value.shape());
  THAW_ASSIGN_OR_RETURN(Tensor output, WithMargins(input, margins, value, context.pool()));
  context.SetOutput(0, std::move(output));
  return OkStatus();
}

Status Unpad(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Margins margins,
                        Margins::Read(context.input(1), input.rank(), "paddings"));
  THAW_RETURN_IF_ERROR(margins.TakenFrom(input.shape()).status());
  context.SetOutput(0, ReadView(input, margins.Interior(input.shape()), context.pool()));
  return OkStatus();
}

// As in TensorFlow, the padding value counts as a constant.
Status ConstantPadGradient(GradientContext& context) {
  context.Set(0, context.Op("_Unpad", {context.gradient(), context.input(1)}));
  return OkStatus();
}

// How many elements at an edge its mirror image leaves out. Checks that the rest are enough.
StatusOr<int> MirrorGap(const Attrs& attrs, const Shape& interior, const Margins& margins) {
  const std::string& mode = attrs.String("mode");
  const int gap = mode == "REFLECT" ? 1 : 0;
  for (int axis = 0; axis < interior.rank(); ++axis) {
    const int64_t widest = std::max(margins.before[axis], margins.after[axis]);
    THAW_REQUIRE(widest == 0 || widest <= interior[axis] - gap, "a padding of ", widest,
                 " is too wide for mode ", mode, " on an axis of size ", interior[axis]);
  }
  return gap;
}

Status MirrorPad(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Margins margins,
                        Margins::Read(context.input(1), input.rank(), "paddings"));
  THAW_ASSIGN_OR_RETURN(const int gap, MirrorGap(context.attrs(), input.shape(), margins));
  THAW_ASSIGN_OR_RETURN(const Shape shape, margins.AddedTo(input.shape()));
  Tensor& output = context.Allocate(0, shape);
  if (DeviceLoops* device = DeviceLoops::For(output)) {
    device->Extend(input, margins.before, {Beyond::Kind::kMirror, gap}, output);
    return OkStatus();
  }
  StridedView filled = margins.Interior(shape);
  CopyView(input, StridedView::Whole(input.shape()), output, filled, context.pool());
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const auto mirror = [&](int64_t from, int64_t to, int64_t count) {
      CopyView(output, StridedView(filled).Narrow(axis, from, count).Reverse(axis), output,
               StridedView(filled).Narrow(axis, to, count), context.pool());
    };
    const int64_t before = margins.before[axis];
    const int64_t after = margins.after[axis];
    mirror(gap, -before, before);
    mirror(input.dim(axis) - gap - after, input.dim(axis), after);
    filled.Narrow(axis, -before, shape[axis]);
  }
  return OkStatus();
}

// Adds the margins on one axis to the elements that they mirror, which leaves `size` of them.
StatusOr<Tensor> FoldMirroredAxis(const Tensor& padded, int axis, int64_t before, int64_t size,
                                  int gap) {
  Shape shape = padded.shape();
  const int64_t length = std::exchange(shape[axis], size);
  if (DeviceLoops* device = DeviceLoops::For(padded)) {
    Tensor sums(padded.dtype(), shape, AllocatorBeside(padded));
    device->FoldMirror(padded, axis, before, gap, sums);
    return sums;
  }
  const int64_t outer = shape.Product(0, axis);
  const int64_t inner = shape.Product(axis + 1, shape.rank());
  Tensor rows(DType::kInt64, {outer * length});
  for (int64_t i = 0; i < rows.size(); ++i) {
    int64_t at = i % length - before;
    if (at < 0) at = gap - 1 - at;
    if (at >= size) at = 2 * size - 1 - gap - at;
    rows.data<int64_t>()[i] = i / length * size + at;
  }
  Tensor sums = Tensor::Zeros(padded.dtype(), {outer * size, inner});
  THAW_RETURN_IF_ERROR(
      ScatterRows(sums, rows, padded.Reshaped({rows.size(), inner}), ScatterMode::kAdd));
  return std::move(sums).Reshaped(shape);
}

Status MirrorPadGrad(KernelContext& context) {
  Tensor gradient = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Margins margins,
                        Margins::Read(context.input(1), gradient.rank(), "paddings"));
  THAW_ASSIGN_OR_RETURN(const Shape shape, margins.TakenFrom(gradient.shape()));
  THAW_ASSIGN_OR_RETURN(const int gap, MirrorGap(context.attrs(), shape, margins));
  if (shape.num_elements() == 0) gradient = Tensor(gradient.dtype(), shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (gradient.dim(axis) == shape[axis]) continue;
    THAW_ASSIGN_OR_RETURN(gradient,
                          FoldMirroredAxis(gradient, axis, margins.before[axis], shape[axis], gap));
  }
  context.SetOutput(0, std::move(gradient));
  return OkStatus();
}

}  // namespace

void RegisterArrayPadOps(Registry& registry) {
  constexpr std::string_view kMode = "mode: {'REFLECT', 'SYMMETRIC'}";
  const auto pad = [&](std::string_view name, std::string_view more_inputs) {
    OpBuilder op =
        registry.Op(Cat(name, "(input: T, paddings: Tpaddings", more_inputs, ") -> (output: T)"));
    op.Attrs("T: type; Tpaddings: indices = int32").Shape(ShapeWithMargins<&Margins::AddedTo>);
    return op;
  };
  pad("Pad", "").Kernel(ConstantPad).Gradient(ConstantPadGradient);
  pad("PadV2", ", constant_values: T").Kernel(ConstantPad).Gradient(ConstantPadGradient);
  pad("_Unpad", "")
      .Shape(ShapeWithMargins<&Margins::TakenFrom>)
      .Kernel(Unpad)
      .Gradient(GradientByAdjoint<"Pad">);
  pad("MirrorPad", "").Attrs(kMode).Kernel(MirrorPad).Gradient(GradientByAdjoint<"MirrorPadGrad">);
  registry.Op("MirrorPadGrad(input: T, paddings: Tpaddings) -> (output: T)")
      .Attrs("T: numbers; Tpaddings: indices = int32")
      .Attrs(kMode)
      .Shape(ShapeWithMargins<&Margins::TakenFrom>)
      .Kernel(MirrorPadGrad)
      .Gradient(GradientByAdjoint<"MirrorPad">);
}

}  // namespace thaw::impl
