#include "kernels/array/strided_slice.h"

#include <bit>

#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/register.h"
#include "kernels/array/writable.h"

namespace thaw::impl {
namespace {

constexpr int kMostSliceEntries = 31;  // The masks are 32-bit integers in TensorFlow.

struct SliceRange {
  int64_t first = 0;
  int64_t count = 0;
};

// Python's rule for `begin:end:step` on an axis of that size.
SliceRange ClampRange(std::optional<int64_t> begin, std::optional<int64_t> end, int64_t step,
                      int64_t size) {
  const int64_t start = step > 0 ? 0 : size - 1;
  const int64_t stop = step > 0 ? size : -1;
  const auto clamp = [&](int64_t at) {
    return std::clamp(at < 0 ? at + size : at, std::min(start, stop), std::max(start, stop));
  };
  const int64_t first = begin ? clamp(*begin) : start;
  const int64_t distance = (end ? clamp(*end) : stop) - first;
  if (distance == 0 || (distance > 0) != (step > 0)) return {};
  return {first, step == 1 ? distance : 1 + (distance - (step > 0 ? 1 : -1)) / step};
}

// A subscript. In shape inference, `begin` and `end` may be null.
struct SliceSpec {
  const Tensor* begin;
  const Tensor* end;
  const Tensor& steps;
  const SliceMasks& masks;
};

// Applies an entry that is an index or a range to an axis, whose size may be unknown.
Status SliceOneAxis(const SliceSpec& spec, int entry, int64_t size, int64_t stride,
                    StridedView& view) {
  const uint64_t bit = uint64_t{1} << entry;
  const int64_t step = IntAt(spec.steps, entry);
  THAW_REQUIRE(step != 0, "strides[", entry, "] is zero");
  if ((spec.masks.shrink_axis & bit) != 0) {
    THAW_REQUIRE(step > 0, "strides[", entry, "] is ", step, ", but that entry is a single index");
    if (spec.begin == nullptr || size < 0) return OkStatus();
    const int64_t index = IntAt(*spec.begin, entry);
    THAW_REQUIRE(index >= -size && index < size, "slice index ", index,
                 " is out of bounds for an axis of size ", size);
    view.offset += (index < 0 ? index + size : index) * stride;
    return OkStatus();
  }
  const bool has_begin = (spec.masks.begin & bit) == 0;
  const bool has_end = (spec.masks.end & bit) == 0;
  if (size < 0 || (has_begin && spec.begin == nullptr) || (has_end && spec.end == nullptr)) {
    view.AddAxis(kUnknown, 0);
    return OkStatus();
  }
  const SliceRange range =
      ClampRange(has_begin ? std::optional(IntAt(*spec.begin, entry)) : std::nullopt,
                 has_end ? std::optional(IntAt(*spec.end, entry)) : std::nullopt, step, size);
  view.offset += range.first * stride;
  view.AddAxis(range.count, step * stride);
  return OkStatus();
}

Status ApplySliceSpec(const Shape& shape, const SliceSpec& spec, StridedView& view) {
  const Shape& spec_shape = spec.steps.shape();
  THAW_REQUIRE(spec_shape.rank() == 1 && spec_shape[0] <= kMostSliceEntries,
               "strides must be a vector of at most ", kMostSliceEntries,
               " entries, but has shape ", spec_shape);
  for (const Tensor* bound : {spec.begin, spec.end}) {
    THAW_REQUIRE(bound == nullptr || bound->shape() == spec_shape,
                 "begin, end and strides must have one shape, but have ", bound->shape(), " and ",
                 spec_shape);
  }
  const SliceMasks& masks = spec.masks;
  THAW_REQUIRE((masks.ellipsis & (masks.ellipsis - 1)) == 0, "a slice may have only one ellipsis");
  const int entries = static_cast<int>(spec_shape[0]);
  const int indexed =
      std::popcount(((uint64_t{1} << entries) - 1) & ~(masks.ellipsis | masks.new_axis));
  THAW_REQUIRE(indexed <= shape.rank(), "the slice indexes ", indexed,
               " axes, but the input has shape ", PartialShape(shape));

  const Shape strides = shape.Strides();
  int axis = 0;
  const auto keep_axes = [&](int count) {
    for (; count > 0; --count, ++axis) view.AddAxis(shape[axis], strides[axis]);
  };
  for (int entry = 0; entry < entries; ++entry) {
    if ((masks.ellipsis >> entry & 1) != 0) {
      keep_axes(shape.rank() - indexed);
    } else if ((masks.new_axis >> entry & 1) != 0) {
      view.AddAxis(1, 0);
    } else {
      THAW_RETURN_IF_ERROR(SliceOneAxis(spec, entry, shape[axis], strides[axis], view));
      ++axis;
    }
  }
  keep_axes(shape.rank() - axis);
  return OkStatus();
}

Status StridedSliceShape(ShapeContext& context) {
  if (!context.input(0).has_rank() || context.value(3) == nullptr) return OkStatus();
  const SliceMasks masks = SliceMasks::Of(context.attrs());
  StridedView view;
  THAW_RETURN_IF_ERROR(
      ApplySliceSpec(context.input(0).dims(),
                     {context.value(1), context.value(2), *context.value(3), masks}, view));
  context.Set(0, view.shape);
  return OkStatus();
}

// The ops whose inputs 1 to 3 are a subscript.
class SubscriptKernel : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    masks_ = SliceMasks::Of(context.attrs());
    return OkStatus();
  }

 protected:
  Status Resolve(const KernelContext& context, const Shape& shape, StridedView& view) const {
    return ApplySliceSpec(shape, {&context.input(1), &context.input(2), context.input(3), masks_},
                          view);
  }

 private:
  SliceMasks masks_;
};

class StridedSliceKernel final : public SubscriptKernel {
 public:
  Status Run(KernelContext& context) const override {
    StridedView view;
    THAW_RETURN_IF_ERROR(Resolve(context, context.input(0).shape(), view));
    context.SetOutput(0, ReadView(context.input(0), view, context.pool()));
    return OkStatus();
  }
};

class StridedSliceGradKernel final : public SubscriptKernel {
 public:
  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(0), "shape"));
    StridedView view;
    THAW_RETURN_IF_ERROR(Resolve(context, shape, view));
    const Tensor& dy = context.input(4);
    THAW_REQUIRE(dy.shape() == view.shape, "dy has shape ", dy.shape(),
                 ", but the slice has shape ", view.shape);
    Tensor& dx = context.SetOutput(0, Tensor::Zeros(dy.dtype(), shape, AllocatorBeside(dy)));
    return AssignSlice(dx, view, dy, context.pool());
  }
};

class StridedSliceUpdateKernel final : public SubscriptKernel {
 public:
  Status Run(KernelContext& context) const override {
    StridedView view;
    THAW_RETURN_IF_ERROR(Resolve(context, context.input(0).shape(), view));
    return AssignSlice(WritableFirstInput(context), view, context.input(4), context.pool());
  }
};

// Only StridedSlice itself takes int16.
DType IndexTypeOf(const GradientContext& context) {
  return context.attrs().Type("Index") == DType::kInt64 ? DType::kInt64 : DType::kInt32;
}

// Calls an op with the node's subscript, which follows `first` and comes before `last`.
Term OpWithSubscript(GradientContext& context, std::string_view op, Term first,
                     std::optional<Term> last = {}) {
  std::vector<Term> inputs = {first};
  for (int i = 1; i <= 3; ++i)
    inputs.push_back(context.Cast(context.input(i), IndexTypeOf(context)));
  if (last) inputs.push_back(*last);
  return context.Op(op, std::move(inputs), context.attrs());
}

Status StridedSliceGradient(GradientContext& context) {
  const Term shape = context.Cast(context.ShapeOf(context.input(0)), IndexTypeOf(context));
  context.Set(0, OpWithSubscript(context, "StridedSliceGrad", shape, context.gradient()));
  return OkStatus();
}

Status StridedSliceGradGradient(GradientContext& context) {
  context.Set(4, OpWithSubscript(context, "StridedSlice", context.gradient()));
  return OkStatus();
}

Status StridedSliceUpdateGradient(GradientContext& context) {
  const Term dy = context.gradient();
  const Term value = context.input(4);
  const Term zeros = ZerosShapedLike(value);
  context.Set(0, OpWithSubscript(context, "TensorStridedSliceUpdate", dy, zeros));
  // Adding zeros brings back any leading axes that the value has and the slice lacks.
  context.Set(4, context.SumLike(OpWithSubscript(context, "StridedSlice", dy) + zeros, value));
  return OkStatus();
}

// The Slice op. Sizes in `shape` may be unknown.
Status NarrowToSlice(const Tensor& begin, const Tensor& sizes, StridedView& view) {
  const int rank = view.shape.rank();
  THAW_REQUIRE(
      begin.rank() <= 1 && sizes.rank() <= 1 && begin.size() == rank && sizes.size() == rank,
      "begin and size must be vectors of length ", rank, ", but have shapes ", begin.shape(),
      " and ", sizes.shape());
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t limit = view.shape[axis];
    const int64_t first = IntAt(begin, axis);
    int64_t count = IntAt(sizes, axis);
    if (limit >= 0) {
      THAW_REQUIRE(first >= 0 && first <= limit, "begin[", axis, "] = ", first, " is not in [0, ",
                   limit, "]");
      if (count == -1) count = limit - first;
      THAW_REQUIRE(count >= 0 && count <= limit - first, "size[", axis, "] = ", count,
                   " is not in [0, ", limit - first, "]");
    }
    view.Narrow(axis, first, std::max(count, kUnknown));
  }
  return OkStatus();
}

Status PlainSliceShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  if (!input.has_rank() || context.value(1) == nullptr || context.value(2) == nullptr) {
    const PartialShape sizes = context.ShapeFromInput(2);
    context.Set(0, sizes.has_rank() ? sizes : PartialShape::OfRank(input.rank()));
    return OkStatus();
  }
  StridedView view = StridedView::Whole(input.dims());
  THAW_RETURN_IF_ERROR(NarrowToSlice(*context.value(1), *context.value(2), view));
  context.Set(0, view.shape);
  return OkStatus();
}

Status PlainSlice(KernelContext& context) {
  StridedView view = StridedView::Whole(context.input(0).shape());
  THAW_RETURN_IF_ERROR(NarrowToSlice(context.input(1), context.input(2), view));
  context.SetOutput(0, ReadView(context.input(0), view, context.pool()));
  return OkStatus();
}

// Zeros of the given shape, but for input 0 at `begin`.
Status Unslice(KernelContext& context) {
  const Tensor& slice = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(2), "shape"));
  StridedView view = StridedView::Whole(shape);
  THAW_RETURN_IF_ERROR(
      NarrowToSlice(context.input(1), FromDims(slice.shape(), DType::kInt64), view));
  Tensor& whole = context.SetOutput(0, Tensor::Zeros(slice.dtype(), shape, AllocatorBeside(slice)));
  return AssignSlice(whole, view, slice, context.pool());
}

Status PlainSliceGradient(GradientContext& context) {
  context.Set(0, context.Op("_Unslice", {context.gradient(), context.input(1),
                                         context.ShapeOf(context.input(0))}));
  return OkStatus();
}

Status UnsliceGradient(GradientContext& context) {
  const Term begin = context.input(1);
  const Term size = context.Cast(context.ShapeOf(context.input(0)), begin.dtype());
  context.Set(0, context.Op("Slice", {context.gradient(), begin, size}));
  return OkStatus();
}

}  // namespace

SliceMasks SliceMasks::Of(const Attrs& attrs) {
  const auto mask = [&](std::string_view name) { return static_cast<uint64_t>(attrs.Int(name)); };
  return {mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask"), mask("new_axis_mask"),
          mask("shrink_axis_mask")};
}

StatusOr<StridedView> ResolveSlice(const Shape& shape, const Tensor& begin, const Tensor& end,
                                   const Tensor& strides, const SliceMasks& masks) {
  StridedView view;
  THAW_RETURN_IF_ERROR(ApplySliceSpec(shape, {&begin, &end, strides, masks}, view));
  return view;
}

Status AssignSlice(Tensor& target, const StridedView& slice, const Tensor& value,
                   ThreadPool& pool) {
  THAW_REQUIRE(value.dtype() == target.dtype(), "cannot assign ", value, " to a slice of ", target);
  if (slice.shape.num_elements() == 0) return OkStatus();
  Shape shape = value.shape();
  while (shape.rank() > slice.shape.rank() && shape[0] == 1) shape.Erase(0);
  THAW_ASSIGN_OR_RETURN(const StridedView source, StridedView::Broadcast(shape, slice.shape));
  CopyView(value, source, target, slice, pool);
  return OkStatus();
}

void RegisterArraySliceOps(Registry& registry) {
  registry.Op("Slice(input: T, begin: Index, size: Index) -> (output: T)")
      .Attrs("T: type; Index: indices")
      .Traits(kRearranges)
      .Shape(PlainSliceShape)
      .Kernel(PlainSlice)
      .Gradient(PlainSliceGradient);
  registry.Op("_Unslice(slice: T, begin: Index, shape: int32) -> (output: T)")
      .Attrs("T: type; Index: indices")
      .Shape(ShapeSpelledByInput<2>)
      .Kernel(Unslice)
      .Gradient(UnsliceGradient);
  registry.Op("StridedSlice(input: T, begin: Index, end: Index, strides: Index) -> (output: T)")
      .Attrs("T: type; Index: {int16, indices}")
      .Attrs(kSliceMaskAttrs)
      .Traits(kRearranges)
      .Shape(StridedSliceShape)
      .Kernel<StridedSliceKernel>()
      .Gradient(StridedSliceGradient);
  registry
      .Op("StridedSliceGrad(shape: Index, begin: Index, end: Index, strides: Index, dy: T) -> "
          "(output: T)")
      .Attrs("T: type; Index: indices")
      .Attrs(kSliceMaskAttrs)
      .Shape(ShapeSpelledByInput<0>)
      .Kernel<StridedSliceGradKernel>()
      .Gradient(StridedSliceGradGradient);
  registry
      .Op("TensorStridedSliceUpdate(input: T, begin: Index, end: Index, strides: Index, value: T) "
          "-> (output: T)")
      .Attrs("T: type; Index: indices")
      .Attrs(kSliceMaskAttrs)
      .Shape(SameAsInput<>)
      .Kernel<StridedSliceUpdateKernel>()
      .Gradient(StridedSliceUpdateGradient);
}

}  // namespace thaw::impl
