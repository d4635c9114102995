// Reading and changing parts of a variable, without a copy of the rest.
#include "core/op.h"
#include "kernels/array/gather.h"
#include "kernels/array/scatter.h"
#include "kernels/array/strided_slice.h"
#include "kernels/state/ops.h"
#include "kernels/state/scatter_kinds.h"
#include "kernels/state/variable_access.h"

namespace thaw::impl {
namespace {

Status GatherFromVariable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Tensor params, VariableValue(context, 0, context.output_type(0)));
  const int64_t batch_dims = context.attrs().Int("batch_dims");
  THAW_ASSIGN_OR_RETURN(Tensor result, GatherAlongAxis(params, context.input(1), batch_dims,
                                                       batch_dims, context.pool()));
  context.SetOutput(0, std::move(result));
  return OkStatus();
}

Status GatherFromVariableShape(ShapeContext& context) {
  const int64_t batch_dims = context.attrs().Int("batch_dims");
  THAW_ASSIGN_OR_RETURN(PartialShape shape, GatherAlongAxisShape(context.input(0), context.input(1),
                                                                 batch_dims, batch_dims));
  context.Set(0, std::move(shape));
  return OkStatus();
}

Status GatherFromVariableGradient(GradientContext& context) {
  const int64_t batch_dims = context.attrs().Int("batch_dims");
  if (batch_dims == 0) {
    context.SetRows(0, context.input(1), context.gradient());
  } else {
    context.Set(0, context.Op("_Ungather",
                              {context.gradient(), context.input(1), context.Int(batch_dims),
                               context.ShapeOf(context.input(0))},
                              context.attrs()));
  }
  return OkStatus();
}

Status GatherNdFromVariable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Tensor params, VariableValue(context, 0, context.output_type(0)));
  THAW_ASSIGN_OR_RETURN(Tensor result, GatherAtNd(params, context.input(1), context.pool()));
  context.SetOutput(0, std::move(result));
  return OkStatus();
}

Status GatherNdFromVariableShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(PartialShape shape, GatherAtNdShape(context.input(0), context.input(1)));
  context.Set(0, std::move(shape));
  return OkStatus();
}

class ScatterToVariable final : public Kernel {
 public:
  ScatterToVariable(ScatterMode mode, bool is_nd) : mode_(mode), is_nd_(is_nd) {}

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(Tensor * target, VariableToUpdate(context, 0, context.input(2).dtype()));
    const Tensor indices = Unaliased(context.input(1), *target);
    const Tensor updates = Unaliased(context.input(2), *target);
    THAW_RETURN_IF_ERROR(
        is_nd_ ? ScatterAtNd(*target, indices, updates, mode_, BadIndicesOf(context.attrs()))
               : ScatterRows(*target, indices, updates, mode_));
    return PassReferenceOn(context);
  }

 private:
  ScatterMode mode_;
  bool is_nd_;
};

Status AssignToVariableSlice(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Tensor * target, VariableToUpdate(context, 0, context.input(4).dtype()));
  THAW_ASSIGN_OR_RETURN(const StridedView slice,
                        ResolveSlice(target->shape(), context.input(1), context.input(2),
                                     context.input(3), SliceMasks::Of(context.attrs())));
  THAW_RETURN_IF_ERROR(
      AssignSlice(*target, slice, Unaliased(context.input(4), *target), context.pool()));
  return PassReferenceOn(context);
}

void RegisterScatterKind(Registry& registry, const ScatterKind& kind) {
  const auto add = [&](std::string_view family, std::string_view arguments, std::string_view attrs,
                       bool is_nd) {
    OpBuilder op = registry.Op(Cat(family, kind.name, arguments));
    op.Attrs(attrs).Attrs("Tindices: indices").Traits(kWritesState).Shape(SameAsInput<0>);
    op.Gradient(NoGradient).Kernel<ScatterToVariable>(kind.mode, is_nd);
    if (is_nd) op.Attrs(kBadIndicesAttr);
  };
  constexpr std::string_view kOfReference =
      "(ref: ref T, indices: Tindices, updates: T) -> (output_ref: ref T)";
  const auto attrs = [&](bool locks) {
    return Cat("T: ", kind.types, "; use_locking: bool = ", locks);
  };
  const bool is_update = kind.mode == ScatterMode::kUpdate;
  add("Scatter", kOfReference, attrs(is_update), false);
  add("ResourceScatter", "(resource: resource, indices: Tindices, updates: dtype) -> ()",
      Cat("dtype: ", kind.types), false);
  if (!kind.has_nd_ops) return;
  add("ScatterNd", kOfReference, attrs(is_update), true);
  add("ResourceScatterNd", "(ref: resource, indices: Tindices, updates: T) -> ()", attrs(true),
      true);
}

}  // namespace

void RegisterVariableSliceOps(Registry& registry) {
  registry.Op("ResourceGather(resource: resource, indices: Tindices) -> (output: dtype)")
      .Attrs(
          "batch_dims: int >= 0 = 0; validate_indices: bool = true; dtype: type;"
          "Tindices: indices")
      .Traits(kReadsState)
      .Shape(GatherFromVariableShape)
      .Gradient(GatherFromVariableGradient)
      .Kernel(GatherFromVariable);
  registry.Op("ResourceGatherNd(resource: resource, indices: Tindices) -> (output: dtype)")
      .Attrs("dtype: type; Tindices: indices")
      .Traits(kReadsState)
      .Shape(GatherNdFromVariableShape)
      .Gradient(GatherNdGradient)
      .Kernel(GatherNdFromVariable);
  for (const ScatterKind& kind : kScatterKinds) RegisterScatterKind(registry, kind);
  for (const char* signature :
       {"StridedSliceAssign(ref: ref T, begin: Index, end: Index, strides: Index, value: T)"
        " -> (output_ref: ref T)",
        "ResourceStridedSliceAssign(ref: resource, begin: Index, end: Index, strides: Index,"
        " value: T) -> ()"}) {
    registry.Op(signature)
        .Attrs("T: type; Index: indices")
        .Attrs(kSliceMaskAttrs)
        .Traits(kWritesState)
        .Shape(SameAsInput<0>)
        .Gradient(NoGradient)
        .Kernel(AssignToVariableSlice);
  }
}

}  // namespace thaw::impl
