// StringJoin and ReduceJoin.
#include <algorithm>
#include <vector>

#include "core/op.h"
#include "kernels/strings/ops.h"

namespace thaw::impl {
namespace {

Status StringJoinShape(ShapeContext& context) {
  PartialShape shape;
  bool all_scalars = true;
  for (int i = 0; i < context.num_inputs(); ++i) {
    if (context.input(i).rank() == 0) continue;
    all_scalars = false;
    THAW_ASSIGN_OR_RETURN(shape, MergeShapes(shape, context.input(i)));
  }
  context.Set(0, all_scalars ? PartialShape::Scalar() : shape);
  return OkStatus();
}

Status StringJoin(KernelContext& context) {
  Shape shape;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Shape& part = context.input(i).shape();
    if (part.rank() == 0) continue;
    THAW_REQUIRE(shape.rank() == 0 || shape == part,
                 "inputs must be scalars or have one shape, but have ", shape, " and ", part);
    shape = part;
  }
  const std::string& separator = context.attrs().String("separator");
  const auto joined = context.Allocate(0, std::move(shape)).values<std::string>();
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& part = context.input(i);
    for (size_t at = 0; at < joined.size(); ++at) {
      if (i > 0) joined[at] += separator;
      joined[at] += part.data<std::string>()[part.rank() == 0 ? 0 : at];
    }
  }
  return OkStatus();
}

// Both lists of axes have first the one that varies fastest.
struct JoinPlan {
  Shape joined_axes;
  Shape kept_axes;
  Shape output;
};

StatusOr<JoinPlan> PlanJoin(const Shape& shape, const Tensor& axes, bool keep_dims) {
  JoinPlan plan;
  Shape is_joined = Shape::Filled(shape.rank(), 0);
  for (int64_t listed : ToDims(axes)) {
    THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(listed, shape.rank()));
    THAW_REQUIRE(is_joined[axis]++ == 0, "reduction_indices names axis ", axis, " twice");
    plan.joined_axes.push_back(axis);
  }
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (is_joined[axis] == 0) {
      plan.kept_axes.push_back(axis);
      plan.output.push_back(shape[axis]);
    } else if (keep_dims) {
      plan.output.push_back(1);
    }
  }
  std::reverse(plan.kept_axes.begin(), plan.kept_axes.end());
  return plan;
}

// The offset of each element that moving along `axes` alone reaches.
std::vector<int64_t> OffsetsAlong(const Shape& shape, const Shape& axes) {
  const Shape strides = shape.Strides();
  std::vector<int64_t> offsets = {0};
  for (int64_t axis : axes) {
    const int64_t block = std::ssize(offsets);
    offsets.resize(block * shape[axis]);
    for (int64_t i = block; i < std::ssize(offsets); ++i) {
      offsets[i] = offsets[i - block] + strides[axis];
    }
  }
  return offsets;
}

Status ReduceJoinShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  const bool keep_dims = context.attrs().Bool("keep_dims");
  if (input.has_rank() && context.value(1) != nullptr) {
    THAW_ASSIGN_OR_RETURN(const JoinPlan plan,
                          PlanJoin(input.dims(), *context.value(1), keep_dims));
    context.Set(0, plan.output);
  } else if (keep_dims) {
    context.Set(0, PartialShape::OfRank(input.rank()));
  }
  return OkStatus();
}

Status ReduceJoin(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const JoinPlan plan, PlanJoin(input.shape(), context.input(1),
                                                      context.attrs().Bool("keep_dims")));
  auto* joined = context.Allocate(0, plan.output).data<std::string>();
  if (input.size() == 0) return OkStatus();
  const std::string& separator = context.attrs().String("separator");
  const std::vector<int64_t> steps = OffsetsAlong(input.shape(), plan.joined_axes);
  for (int64_t start : OffsetsAlong(input.shape(), plan.kept_axes)) {
    for (int64_t step : steps) {
      if (step > 0) *joined += separator;
      *joined += input.data<std::string>()[start + step];
    }
    ++joined;
  }
  return OkStatus();
}

}  // namespace

void RegisterStringJoining(Registry& registry) {
  registry.Op("StringJoin(inputs: N * string) -> (output: string)")
      .Attrs("N: int >= 0; separator: string = ''")
      .Shape(StringJoinShape)
      .Kernel(StringJoin);
  registry.Op("ReduceJoin(inputs: string, reduction_indices: int32) -> (output: string)")
      .Attrs("keep_dims: bool = false; separator: string = ''")
      .Shape(ReduceJoinShape)
      .Kernel(ReduceJoin);
}

}  // namespace thaw::impl
