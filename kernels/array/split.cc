// Cutting a tensor into pieces along an axis.
#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/register.h"
#include "kernels/array/strided_view.h"

namespace thaw::impl {
namespace {

// Hands out consecutive pieces of a tensor. They are views where they are contiguous. The others
// may stay unfilled until Finish, so that a device can fill them all at once.
class AxisCutter {
 public:
  AxisCutter(const Tensor& whole, int axis, ThreadPool& pool)
      : whole_(whole),
        pool_(pool),
        rows_(whole.shape().Product(0, axis)),
        inner_(whole.shape().Product(axis + 1, whole.rank())),
        source_{0, whole.dim(axis) * inner_} {}

  // The next `length` positions on the axis, as a tensor of that shape.
  Tensor Next(int64_t length, const Shape& shape) {
    if (whole_.size() == 0) return {whole_.dtype(), shape, AllocatorBeside(whole_)};
    const int64_t width = length * inner_;
    const RowLayout source = source_;
    source_.offset += width;
    if (rows_ == 1 || width == source.stride) return whole_.View(source.offset, shape);
    Tensor piece(whole_.dtype(), shape, AllocatorBeside(whole_));
    if (piece.device() == nullptr) {
      CopyRowBlock(whole_, source, piece, {0, width}, rows_, width, pool_);
    } else {
      unfilled_.push_back(piece);
    }
    return piece;
  }

  void Finish() {
    if (!unfilled_.empty()) DeviceLoops::For(whole_)->CutColumns(whole_, rows_, unfilled_);
  }

 private:
  const Tensor& whole_;
  ThreadPool& pool_;
  int64_t rows_;
  int64_t inner_;
  RowLayout source_;
  std::vector<Tensor> unfilled_;
};

StatusOr<int> ReadSplitAxis(const Tensor& split_dim, int rank) {
  THAW_REQUIRE(split_dim.size() == 1, "split_dim must be a scalar, but has shape ",
               split_dim.shape());
  return NormalizeAxis(IntAt(split_dim), rank);
}

// `size` may be unknown.
Status DivideEvenly(int64_t& size, int pieces) {
  if (size < 0) return OkStatus();
  THAW_REQUIRE(size % pieces == 0, "an axis of size ", size, " cannot be split evenly into ",
               pieces);
  size /= pieces;
  return OkStatus();
}

Status SetAllOutputShapes(ShapeContext& context, const PartialShape& shape) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, shape);
  return OkStatus();
}

Status SplitShape(ShapeContext& context) {
  const PartialShape& value = context.input(1);
  if (!value.has_rank() || context.value(0) == nullptr) {
    return SetAllOutputShapes(context, PartialShape::OfRank(value.rank()));
  }
  THAW_ASSIGN_OR_RETURN(const int axis, ReadSplitAxis(*context.value(0), value.rank()));
  Shape shape = value.dims();
  THAW_RETURN_IF_ERROR(DivideEvenly(shape[axis], context.num_outputs()));
  return SetAllOutputShapes(context, shape);
}

Status SplitKernel(KernelContext& context) {
  const Tensor& value = context.input(1);
  THAW_ASSIGN_OR_RETURN(const int axis, ReadSplitAxis(context.input(0), value.rank()));
  Shape shape = value.shape();
  THAW_RETURN_IF_ERROR(DivideEvenly(shape[axis], context.num_outputs()));
  AxisCutter cutter(value, axis, context.pool());
  for (int i = 0; i < context.num_outputs(); ++i) {
    context.SetOutput(i, cutter.Next(shape[axis], shape));
  }
  cutter.Finish();
  return OkStatus();
}

// The lengths of the pieces, of which one may be given as -1. `total` may be unknown.
StatusOr<Shape> ReadSplitLengths(const Tensor& size_splits, int pieces, int64_t total) {
  THAW_REQUIRE(size_splits.rank() == 1 && size_splits.size() == pieces,
               "size_splits must be a vector of length ", pieces, ", but has shape ",
               size_splits.shape());
  Shape lengths = ToDims(size_splits);
  if (total < 0) {
    for (int64_t& length : lengths) length = std::max(length, kUnknown);
    return lengths;
  }
  int64_t* free_length = nullptr;
  int64_t rest = total;
  for (int64_t& length : lengths) {
    if (length == -1 && free_length == nullptr) {
      free_length = &length;
      continue;
    }
    THAW_REQUIRE(length >= 0 && length <= rest, "cannot split an axis of size ", total, " into ",
                 std::span<const int64_t>(lengths));
    rest -= length;
  }
  if (free_length != nullptr) *free_length = std::exchange(rest, 0);
  THAW_REQUIRE(rest == 0, "size_splits ", lengths, " does not add up to ", total);
  return lengths;
}

Status SplitVShape(ShapeContext& context) {
  const PartialShape& value = context.input(0);
  if (!value.has_rank() || context.value(2) == nullptr) {
    return SetAllOutputShapes(context, PartialShape::OfRank(value.rank()));
  }
  THAW_ASSIGN_OR_RETURN(const int axis, ReadSplitAxis(*context.value(2), value.rank()));
  Shape shape = value.dims();
  Shape lengths = Shape::Filled(context.num_outputs(), kUnknown);
  if (context.value(1) != nullptr) {
    THAW_ASSIGN_OR_RETURN(lengths,
                          ReadSplitLengths(*context.value(1), lengths.rank(), shape[axis]));
  }
  for (int i = 0; i < context.num_outputs(); ++i) {
    shape[axis] = lengths[i];
    context.Set(i, shape);
  }
  return OkStatus();
}

Status SplitVKernel(KernelContext& context) {
  const Tensor& value = context.input(0);
  THAW_ASSIGN_OR_RETURN(const int axis, ReadSplitAxis(context.input(2), value.rank()));
  Shape shape = value.shape();
  THAW_ASSIGN_OR_RETURN(const Shape lengths,
                        ReadSplitLengths(context.input(1), context.num_outputs(), shape[axis]));
  AxisCutter cutter(value, axis, context.pool());
  for (int i = 0; i < context.num_outputs(); ++i) {
    shape[axis] = lengths[i];
    context.SetOutput(i, cutter.Next(lengths[i], shape));
  }
  cutter.Finish();
  return OkStatus();
}

Status SplitToShape(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, context.ShapeFromInput(2 + i));
  return OkStatus();
}

// Undoes a concatenation of tensors of the given shapes. A scalar counts as a vector of one.
Status SplitTo(KernelContext& context) {
  const Tensor& value = context.input(0);
  THAW_ASSIGN_OR_RETURN(const int axis, ReadSplitAxis(context.input(1), value.rank()));
  AxisCutter cutter(value, axis, context.pool());
  Shape piece = value.shape();
  int64_t rest = value.dim(axis);
  for (int i = 0; i < context.num_outputs(); ++i) {
    THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(2 + i), "shape"));
    piece[axis] = axis < shape.rank() ? shape[axis] : 1;
    rest -= piece[axis];
    THAW_REQUIRE(rest >= 0 && (shape == piece || (shape.rank() == 0 && piece.rank() == 1)),
                 "piece ", i, ", of shape ", shape, ", does not fit axis ", axis, " of shape ",
                 value.shape());
    context.SetOutput(i, cutter.Next(piece[axis], shape));
  }
  cutter.Finish();
  return OkStatus();
}

std::vector<Term> GradientsOfPieces(GradientContext& context) {
  std::vector<Term> pieces(context.num_outputs());
  for (int i = 0; i < context.num_outputs(); ++i) pieces[i] = context.gradient(i);
  return pieces;
}

// The arguments say which inputs are the value and the axis.
template <int kValue, int kAxis>
Status SplitGradient(GradientContext& context) {
  std::vector<Term> inputs = GradientsOfPieces(context);
  inputs.push_back(context.input(kAxis));
  context.Set(kValue, context.num_outputs() == 1 ? inputs[0] : context.Op("ConcatV2", inputs));
  return OkStatus();
}

// Takes the axis out of `shape`, and returns where it was.
StatusOr<int> EraseUnpackedAxis(Shape& shape, int64_t given_axis, int pieces) {
  THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given_axis, shape.rank()));
  THAW_REQUIRE(shape[axis] == pieces || shape[axis] == kUnknown, "cannot unpack axis ", axis,
               " of shape ", PartialShape(shape), " into ", Count(pieces, "tensor"));
  shape.Erase(axis);
  return axis;
}

Status UnpackShape(ShapeContext& context) {
  if (!context.input(0).has_rank()) return OkStatus();
  Shape shape = context.input(0).dims();
  THAW_RETURN_IF_ERROR(
      EraseUnpackedAxis(shape, context.attrs().Int("axis"), context.num_outputs()).status());
  return SetAllOutputShapes(context, shape);
}

class UnpackKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    axis_ = context.attrs().Int("axis");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    Shape shape = context.input(0).shape();
    THAW_ASSIGN_OR_RETURN(const int axis, EraseUnpackedAxis(shape, axis_, context.num_outputs()));
    AxisCutter cutter(context.input(0), axis, context.pool());
    for (int i = 0; i < context.num_outputs(); ++i) context.SetOutput(i, cutter.Next(1, shape));
    cutter.Finish();
    return OkStatus();
  }

 private:
  int64_t axis_ = 0;
};

Status UnpackGradient(GradientContext& context) {
  context.Set(0, context.Op("Pack", GradientsOfPieces(context), context.attrs()));
  return OkStatus();
}

}  // namespace

void RegisterArraySplitOps(Registry& registry) {
  registry.Op("Split(split_dim: int32, value: T) -> (output: num_split * T)")
      .Attrs("num_split: int >= 1; T: type")
      .Shape(SplitShape)
      .Kernel(SplitKernel)
      .Gradient(SplitGradient<1, 0>);
  registry.Op("SplitV(value: T, size_splits: Tlen, split_dim: int32) -> (output: num_split * T)")
      .Attrs("num_split: int >= 1; T: type; Tlen: {int8, indices} = int64")
      .Traits(kRearranges)
      .Shape(SplitVShape)
      .Kernel(SplitVKernel)
      .Gradient(SplitGradient<0, 2>);
  registry.Op("_SplitTo(value: T, axis: Tidx, shapes: N * int32) -> (output: N * T)")
      .Attrs("N: int >= 2; T: type; Tidx: indices")
      .Shape(SplitToShape)
      .Kernel(SplitTo)
      .Gradient(SplitGradient<0, 1>);
  registry.Op("Unpack(value: T) -> (output: num * T)")
      .Attrs("num: int >= 0; T: type; axis: int = 0")
      .Traits(kRearranges)
      .Shape(UnpackShape)
      .Kernel<UnpackKernel>()
      .Gradient(UnpackGradient);
}

}  // namespace thaw::impl
