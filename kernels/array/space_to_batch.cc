// Moving blocks of the spatial axes into the batch, and back.
#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/margins.h"
#include "kernels/array/register.h"

namespace thaw::impl {
namespace {

// The sizes of a block on axes 1, 2, ..., and the paddings or crops, for every axis.
struct BatchBlocks {
  // The shape on the batch side, from the padded one on the space side, and the reverse.
  StatusOr<Shape> ToBatchShape(Shape shape) const;
  StatusOr<Shape> ToSpaceShape(Shape shape) const;
  // The elements of the padded space side, in the order of the batch side.
  StridedView InBatchOrder(const Shape& padded) const;

  Shape sizes;
  Margins margins;
};

StatusOr<Shape> BatchBlocks::ToBatchShape(Shape shape) const {
  for (int i = 0; i < sizes.rank(); ++i) {
    int64_t& size = shape[i + 1];
    THAW_REQUIRE(size < 0 || size % sizes[i] == 0, "axis ", i + 1, " has size ", size,
                 " once padded, which is not a multiple of the block size ", sizes[i]);
    if (size >= 0) size /= sizes[i];
    THAW_REQUIRE(shape[0] < 0 || !__builtin_mul_overflow(shape[0], sizes[i], &shape[0]),
                 "block_shape ", sizes, " is too large");
  }
  return shape;
}

StatusOr<Shape> BatchBlocks::ToSpaceShape(Shape shape) const {
  THAW_REQUIRE(shape[0] < 0 || shape[0] % sizes.num_elements() == 0, "the batch size ", shape[0],
               " is not a multiple of the product of block_shape ", sizes);
  if (shape[0] >= 0) shape[0] /= sizes.num_elements();
  for (int i = 0; i < sizes.rank(); ++i) {
    int64_t& size = shape[i + 1];
    THAW_REQUIRE(size < 0 || !__builtin_mul_overflow(size, sizes[i], &size), "block_shape ", sizes,
                 " is too large");
  }
  return shape;
}

StridedView BatchBlocks::InBatchOrder(const Shape& padded) const {
  const Shape strides = padded.Strides();
  StridedView view;
  for (int i = 0; i < sizes.rank(); ++i) view.AddAxis(sizes[i], strides[i + 1]);
  for (int axis = 0; axis < padded.rank(); ++axis) {
    const int64_t block = axis >= 1 && axis <= sizes.rank() ? sizes[axis - 1] : 1;
    view.AddAxis(padded[axis] / block, strides[axis] * block);
  }
  return view;
}

// `block_shape` is null for the older ops, which have square blocks of `block_size`.
StatusOr<BatchBlocks> ReadBatchBlocks(const OpCall& call, int rank, const Tensor* block_shape,
                                      const Tensor& margins) {
  BatchBlocks blocks;
  if (block_shape == nullptr) {
    THAW_REQUIRE(rank == 4, "input must have 4 axes, but has ", rank);
    blocks.sizes = Shape::Filled(2, call.attrs.Int("block_size"));
  } else {
    THAW_ASSIGN_OR_RETURN(blocks.sizes, ShapeFromTensor(*block_shape, "block_shape"));
  }
  THAW_REQUIRE(blocks.sizes.num_elements() > 0, "block_shape ", blocks.sizes, " must be positive");
  THAW_REQUIRE(blocks.sizes.rank() < rank, "block_shape ", blocks.sizes, " needs an input with ",
               blocks.sizes.rank() + 1, " axes or more, but it has ", rank);
  THAW_ASSIGN_OR_RETURN(blocks.margins,
                        Margins::Read(margins, blocks.sizes.rank(), call.op->inputs.back().name));
  for (Shape* side : {&blocks.margins.before, &blocks.margins.after}) {
    side->Insert(0, 0);
    side->Append(Shape::Filled(rank - side->rank(), 0));
  }
  return blocks;
}

StatusOr<BatchBlocks> BatchBlocksOf(const KernelContext& context) {
  const int last = context.num_inputs() - 1;
  return ReadBatchBlocks(context.call(), context.input(0).rank(),
                         last == 2 ? &context.input(1) : nullptr, context.input(last));
}

template <bool kToBatch>
Status BatchBlocksShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  const int last = context.num_inputs() - 1;
  context.Set(0, PartialShape::OfRank(input.rank()));
  if (!input.has_rank() || context.value(1) == nullptr || context.value(last) == nullptr) {
    return OkStatus();
  }
  THAW_ASSIGN_OR_RETURN(
      const BatchBlocks blocks,
      ReadBatchBlocks(context.call(), input.rank(), last == 2 ? context.value(1) : nullptr,
                      *context.value(last)));
  const Shape& dims = input.dims();
  THAW_ASSIGN_OR_RETURN(const Shape padded,
                        kToBatch ? blocks.margins.AddedTo(dims) : blocks.ToSpaceShape(dims));
  THAW_ASSIGN_OR_RETURN(const Shape shape,
                        kToBatch ? blocks.ToBatchShape(padded) : blocks.margins.TakenFrom(padded));
  context.Set(0, shape);
  return OkStatus();
}

Status SpaceToBatch(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const BatchBlocks blocks, BatchBlocksOf(context));
  THAW_ASSIGN_OR_RETURN(
      const Tensor padded,
      WithMargins(input, blocks.margins, Tensor::Zeros(input.dtype(), {}), context.pool()));
  THAW_ASSIGN_OR_RETURN(const Shape shape, blocks.ToBatchShape(padded.shape()));
  context.SetOutput(
      0, ReadView(padded, blocks.InBatchOrder(padded.shape()), context.pool()).Reshaped(shape));
  return OkStatus();
}

Status BatchToSpace(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const BatchBlocks blocks, BatchBlocksOf(context));
  THAW_ASSIGN_OR_RETURN(const Shape shape, blocks.ToSpaceShape(input.shape()));
  THAW_RETURN_IF_ERROR(blocks.margins.TakenFrom(shape).status());
  Tensor padded(input.dtype(), shape, AllocatorBeside(input));
  const StridedView target = blocks.InBatchOrder(shape);
  CopyView(input, StridedView::Whole(target.shape), padded, target, context.pool());
  context.SetOutput(0, ReadView(padded, blocks.margins.Interior(shape), context.pool()));
  return OkStatus();
}

}  // namespace

void RegisterArraySpaceToBatchOps(Registry& registry) {
  registry.Op("SpaceToBatch(input: T, paddings: Tpaddings) -> (output: T)")
      .Attrs("T: type; Tpaddings: indices = int32; block_size: int >= 2")
      .Shape(BatchBlocksShape<true>)
      .Kernel(SpaceToBatch)
      .Gradient(GradientByAdjoint<"BatchToSpace">);
  registry
      .Op("SpaceToBatchND(input: T, block_shape: Tblock_shape, paddings: Tpaddings) -> (output: T)")
      .Attrs("T: type; Tblock_shape: indices = int32; Tpaddings: indices = int32")
      .Shape(BatchBlocksShape<true>)
      .Kernel(SpaceToBatch)
      .Gradient(GradientByAdjoint<"BatchToSpaceND">);
  registry.Op("BatchToSpace(input: T, crops: Tidx) -> (output: T)")
      .Attrs("T: type; block_size: int >= 2; Tidx: indices = int32")
      .Shape(BatchBlocksShape<false>)
      .Kernel(BatchToSpace)
      .Gradient(GradientByAdjoint<"SpaceToBatch">);
  registry.Op("BatchToSpaceND(input: T, block_shape: Tblock_shape, crops: Tcrops) -> (output: T)")
      .Attrs("T: type; Tblock_shape: indices = int32; Tcrops: indices = int32")
      .Shape(BatchBlocksShape<false>)
      .Kernel(BatchToSpace)
      .Gradient(GradientByAdjoint<"SpaceToBatchND">);
}

}  // namespace thaw::impl
