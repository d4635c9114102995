// Joining tensors along an axis.
#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/register.h"
#include "kernels/array/strided_view.h"

namespace thaw::impl {
namespace {

// Lays inputs [first, first + count) side by side, each seen as a matrix that ends before `axis`.
void JoinInputs(KernelContext& context, int first, int count, int axis, Shape shape) {
  const int64_t rows = shape.Product(0, axis);
  RowLayout target{0, shape.Product(axis, shape.rank())};
  Tensor& output = context.Allocate(0, std::move(shape));
  if (output.size() == 0) return;
  if (DeviceLoops* device = DeviceLoops::For(output)) {
    std::vector<Tensor> pieces(count);
    for (int i = 0; i < count; ++i) pieces[i] = context.input(first + i);
    return device->JoinColumns(pieces, rows, output);
  }
  for (int i = first; i < first + count; ++i) {
    const Tensor& input = context.input(i);
    const int64_t width = rows == 1 ? input.size() : input.size() / rows;
    CopyRowBlock(input, {0, width}, output, target, rows, width, context.pool());
    target.offset += width;
  }
}

// Extends `joined` along `axis`. Sizes may be unknown.
Status ExtendConcatShape(Shape& joined, const Shape& part, int axis) {
  bool fits = part.rank() == joined.rank();
  for (int i = 0; fits && i < part.rank(); ++i) {
    fits = i == axis || part[i] == joined[i] || part[i] < 0 || joined[i] < 0;
  }
  THAW_REQUIRE(fits, "cannot concatenate shapes ", PartialShape(joined), " and ",
               PartialShape(part), " on axis ", axis);
  const bool is_known = joined[axis] >= 0 && part[axis] >= 0;
  const int64_t total = is_known ? joined[axis] + part[axis] : kUnknown;
  THAW_REQUIRE(!is_known || total >= 0, "the result is too long on axis ", axis);
  for (int i = 0; i < part.rank(); ++i) joined[i] = std::max(joined[i], part[i]);
  joined[axis] = total;
  return OkStatus();
}

// `kFirst` is the first of the values: Concat has its axis before them, and ConcatV2 after.
template <int kFirst>
Status ConcatShape(ShapeContext& context) {
  const int count = context.num_inputs() - 1;
  int rank = -1;
  for (int i = kFirst; i < kFirst + count; ++i) {
    if (context.input(i).rank() == 0) return OkStatus();
    rank = std::max(rank, context.input(i).rank());
  }
  const Tensor* given_axis = context.value(kFirst == 0 ? count : 0);
  context.Set(0, PartialShape::OfRank(rank));
  if (rank < 0 || given_axis == nullptr) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(IntAt(*given_axis), rank));
  const Shape unknown = Shape::Filled(rank, kUnknown);
  Shape shape = unknown;
  shape[axis] = 0;
  for (int i = kFirst; i < kFirst + count; ++i) {
    const PartialShape& part = context.input(i);
    THAW_RETURN_IF_ERROR(ExtendConcatShape(shape, part.has_rank() ? part.dims() : unknown, axis));
  }
  context.Set(0, shape);
  return OkStatus();
}

template <int kFirst>
Status ConcatKernel(KernelContext& context) {
  const int count = context.num_inputs() - 1;
  const Tensor& given_axis = context.input(kFirst == 0 ? count : 0);
  THAW_REQUIRE(given_axis.size() == 1 && given_axis.rank() <= 1,
               "axis must be a scalar, but has shape ", given_axis.shape());
  // Old graphs join scalars as if they were vectors of one element.
  static const Shape kOneElement = {1};
  const auto shape_of = [&](int i) -> const Shape& {
    const Shape& shape = context.input(kFirst + i).shape();
    return shape.rank() == 0 ? kOneElement : shape;
  };
  Shape shape = shape_of(0);
  THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(IntAt(given_axis), shape.rank()));
  for (int i = 1; i < count; ++i) THAW_RETURN_IF_ERROR(ExtendConcatShape(shape, shape_of(i), axis));
  JoinInputs(context, kFirst, count, axis, std::move(shape));
  return OkStatus();
}

template <int kFirst>
Status ConcatGradient(GradientContext& context) {
  const int count = context.num_inputs() - 1;
  std::vector<Term> inputs = {context.gradient(), context.input(kFirst == 0 ? count : 0)};
  for (int i = 0; i < count; ++i) inputs.push_back(context.ShapeOf(context.input(kFirst + i)));
  const std::vector<Term> pieces = context.Ops("_SplitTo", std::move(inputs), {});
  for (int i = 0; i < count; ++i) context.Set(kFirst + i, pieces[i]);
  return OkStatus();
}

Status PackShape(ShapeContext& context) {
  PartialShape part;
  for (int i = 0; i < context.num_inputs(); ++i) {
    THAW_ASSIGN_OR_RETURN(part, MergeShapes(part, context.input(i)));
  }
  if (!part.has_rank()) return OkStatus();
  Shape shape = part.dims();
  THAW_ASSIGN_OR_RETURN(const int axis,
                        NormalizeAxis(context.attrs().Int("axis"), shape.rank() + 1));
  shape.Insert(axis, context.num_inputs());
  context.Set(0, shape);
  return OkStatus();
}

class PackKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    axis_ = context.attrs().Int("axis");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const int count = context.num_inputs();
    Shape shape = context.input(0).shape();
    for (int i = 1; i < count; ++i) {
      THAW_REQUIRE(context.input(i).shape() == shape, "values[", i, "] has shape ",
                   context.input(i).shape(), ", but values[0] has shape ", shape);
    }
    THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(axis_, shape.rank() + 1));
    shape.Insert(axis, count);
    if (count == 1) {
      context.SetOutput(0, context.TakeInput(0).Reshaped(std::move(shape)));
    } else {
      JoinInputs(context, 0, count, axis, std::move(shape));
    }
    return OkStatus();
  }

 private:
  int64_t axis_ = 0;
};

Status PackGradient(GradientContext& context) {
  const std::vector<Term> pieces = context.Ops(
      "Unpack", {context.gradient()},
      {{"num", Attr::Int(context.num_inputs())}, {"axis", context.attrs().Get("axis")}});
  for (int i = 0; i < context.num_inputs(); ++i) context.Set(i, pieces[i]);
  return OkStatus();
}

}  // namespace

void RegisterArrayConcatOps(Registry& registry) {
  registry.Op("Concat(concat_dim: int32, values: N * T) -> (output: T)")
      .Attrs("N: int >= 2; T: type")
      .Shape(ConcatShape<1>)
      .Kernel(ConcatKernel<1>)
      .Gradient(ConcatGradient<1>);
  registry.Op("ConcatV2(values: N * T, axis: Tidx) -> (output: T)")
      .Attrs("N: int >= 2; T: type; Tidx: indices = int32")
      .Traits(kRearranges)
      .Shape(ConcatShape<0>)
      .Kernel(ConcatKernel<0>)
      .Gradient(ConcatGradient<0>);
  registry.Op("Pack(values: N * T) -> (output: T)")
      .Attrs("N: int >= 1; T: type; axis: int = 0")
      .Traits(kRearranges)
      .Shape(PackShape)
      .Kernel<PackKernel>()
      .Gradient(PackGradient);
}

}  // namespace thaw::impl
