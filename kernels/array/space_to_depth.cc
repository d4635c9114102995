// Moving square blocks of pixels into the channels, and back.
#include "core/op.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/register.h"
#include "kernels/array/strided_view.h"

namespace thaw::impl {
namespace {

// NCHW_VECT_C is NCHW with one more axis, for groups of channels, and needs no case of its own.
struct DepthBlocks {
  explicit DepthBlocks(const Attrs& attrs)
      : size(attrs.Int("block_size")),
        rank(attrs.String("data_format") == "NCHW_VECT_C" ? 5 : 4),
        channel_axis(attrs.String("data_format") == "NHWC" ? 3 : 1),
        height_axis(channel_axis == 3 ? 1 : 2) {}

  // Sizes may be unknown.
  StatusOr<Shape> OutputShape(Shape shape, bool to_depth) const;
  // The elements of the space side, in the order of the depth side.
  StridedView InDepthOrder(const Shape& space) const;

  int64_t size;
  int rank;
  int channel_axis;
  int height_axis;
};

StatusOr<Shape> DepthBlocks::OutputShape(Shape shape, bool to_depth) const {
  const PartialShape input = shape;
  THAW_REQUIRE(shape.rank() == rank, "input must have ", rank, " axes, but has shape ", input);
  for (int axis : {height_axis, height_axis + 1, channel_axis, channel_axis}) {
    if (shape[axis] < 0) continue;
    if ((axis == channel_axis) == to_depth) {
      THAW_REQUIRE(!__builtin_mul_overflow(shape[axis], size, &shape[axis]), "block_size ", size,
                   " is too large");
    } else {
      THAW_REQUIRE(shape[axis] % size == 0, "axis ", axis, " of shape ", input,
                   " does not divide into blocks of ", size, " by ", size);
      shape[axis] /= size;
    }
  }
  return shape;
}

StridedView DepthBlocks::InDepthOrder(const Shape& space) const {
  const Shape strides = space.Strides();
  StridedView view;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis == channel_axis) {
      view.AddAxis(size, strides[height_axis]);
      view.AddAxis(size, strides[height_axis + 1]);
    }
    const int64_t block = axis == height_axis || axis == height_axis + 1 ? size : 1;
    view.AddAxis(space[axis] / block, strides[axis] * block);
  }
  return view;
}

template <bool kToDepth>
Status DepthBlocksShape(ShapeContext& context) {
  const DepthBlocks blocks(context.attrs());
  THAW_ASSIGN_OR_RETURN(const PartialShape input,
                        MergeShapes(context.input(0), PartialShape::OfRank(blocks.rank)));
  THAW_ASSIGN_OR_RETURN(const Shape shape, blocks.OutputShape(input.dims(), kToDepth));
  context.Set(0, shape);
  return OkStatus();
}

template <bool kToDepth>
Status MoveDepthBlocks(KernelContext& context) {
  const Tensor& input = context.input(0);
  const DepthBlocks blocks(context.attrs());
  THAW_ASSIGN_OR_RETURN(const Shape shape, blocks.OutputShape(input.shape(), kToDepth));
  const StridedView space = blocks.InDepthOrder(kToDepth ? input.shape() : shape);
  const StridedView depth = StridedView::Whole(space.shape);
  CopyView(input, kToDepth ? space : depth, context.Allocate(0, shape), kToDepth ? depth : space,
           context.pool());
  return OkStatus();
}

}  // namespace

void RegisterArraySpaceToDepthOps(Registry& registry) {
  constexpr std::string_view kAttrs =
      "T: type; block_size: int >= 2; data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = 'NHWC'";
  registry.Op("SpaceToDepth(input: T) -> (output: T)")
      .Attrs(kAttrs)
      .Shape(DepthBlocksShape<true>)
      .Kernel(MoveDepthBlocks<true>)
      .Gradient(GradientByAdjoint<"DepthToSpace">);
  registry.Op("DepthToSpace(input: T) -> (output: T)")
      .Attrs(kAttrs)
      .Shape(DepthBlocksShape<false>)
      .Kernel(MoveDepthBlocks<false>)
      .Gradient(GradientByAdjoint<"SpaceToDepth">);
}

}  // namespace thaw::impl
