// Reversing and rotating along axes.
#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/index_check.h"
#include "kernels/array/register.h"
#include "kernels/array/strided_view.h"

namespace thaw::impl {
namespace {

Status ReverseByMask(KernelContext& context) {
  const Tensor& tensor = context.input(0);
  const Tensor& mask = context.input(1);
  THAW_REQUIRE(tensor.rank() == 0 || mask.shape() == Shape({tensor.rank()}),
               "dims must be a vector of length ", tensor.rank(), ", but has shape ", mask.shape());
  StridedView view = StridedView::Whole(tensor.shape());
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (mask.data<bool>()[axis]) view.Reverse(axis);
  }
  context.SetOutput(0, ReadView(tensor, view, context.pool()));
  return OkStatus();
}

Status ReverseByAxes(KernelContext& context) {
  const Tensor& tensor = context.input(0);
  const Tensor& axes = context.input(1);
  StridedView view = StridedView::Whole(tensor.shape());
  if (tensor.rank() > 0 && tensor.size() > 0) {
    THAW_REQUIRE(axes.rank() == 1, "axis must be a vector, but has shape ", axes.shape());
    for (int64_t i = 0; i < axes.size(); ++i) {
      THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(IntAt(axes, i), tensor.rank()));
      THAW_REQUIRE(view.strides[axis] > 0, "axis ", axis, " is given twice");
      view.Reverse(axis);
    }
  }
  context.SetOutput(0, ReadView(tensor, view, context.pool()));
  return OkStatus();
}

Status ReverseSequence(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Tensor& seq_lengths = context.input(1);
  const int64_t time_axis = context.attrs().Int("seq_dim");
  const int64_t batch_axis = context.attrs().Int("batch_dim");
  THAW_REQUIRE(time_axis != batch_axis && std::min(time_axis, batch_axis) >= 0 &&
                   std::max(time_axis, batch_axis) < input.rank(),
               "seq_dim (", time_axis, ") and batch_dim (", batch_axis,
               ") must be different axes in [0, ", input.rank(), ")");
  THAW_REQUIRE(seq_lengths.shape() == Shape({input.dim(batch_axis)}),
               "seq_lengths must be a vector of length ", input.dim(batch_axis), ", but has shape ",
               seq_lengths.shape());
  Tensor& output = context.Allocate(0, input.shape());
  if (DeviceLoops* device = DeviceLoops::For(output)) {
    device->ReverseSequence(input, seq_lengths, batch_axis, time_axis, output);
    return OkStatus();
  }
  const int64_t steps = input.dim(time_axis);
  const Indices lengths(seq_lengths);
  THAW_RETURN_IF_ERROR(CheckIndexRange(lengths, steps + 1, "seq_lengths", seq_lengths.shape()));
  const StridedView whole = StridedView::Whole(input.shape());
  for (int64_t b = 0; b < lengths.size(); ++b) {
    StridedView head = StridedView(whole).Narrow(batch_axis, b, 1);
    const StridedView tail = StridedView(head).Narrow(time_axis, lengths[b], steps - lengths[b]);
    head.Narrow(time_axis, 0, lengths[b]);
    CopyView(input, StridedView(head).Reverse(time_axis), output, head, context.pool());
    CopyView(input, tail, output, tail, context.pool());
  }
  return OkStatus();
}

// `shift` is in [0, size).
Tensor RolledAlongAxis(const Tensor& input, int axis, int64_t shift, ThreadPool& pool) {
  const int64_t rows = input.shape().Product(0, axis);
  const int64_t width = input.size() / rows;
  const int64_t wrapped = width / input.dim(axis) * shift;
  Tensor output(input.dtype(), input.shape());
  CopyRowBlock(input, {0, width}, output, {wrapped, width}, rows, width - wrapped, pool);
  CopyRowBlock(input, {width - wrapped, width}, output, {0, width}, rows, wrapped, pool);
  return output;
}

Status RollKernel(KernelContext& context) {
  Tensor result = context.input(0);
  const Tensor& shifts = context.input(1);
  const Tensor& axes = context.input(2);
  THAW_REQUIRE(result.rank() >= 1, "input must have at least one axis");
  THAW_REQUIRE(shifts.rank() <= 1 && shifts.shape() == axes.shape(),
               "shift and axis must be scalars, or vectors of one length, but have shapes ",
               shifts.shape(), " and ", axes.shape());
  Shape totals = Shape::Filled(result.rank(), 0);
  for (int64_t i = 0; i < axes.size(); ++i) {
    THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(IntAt(axes, i), result.rank()));
    if (result.size() == 0) continue;
    const int64_t size = result.dim(axis);
    totals[axis] = (totals[axis] + IntAt(shifts, i) % size + size) % size;
  }
  if (DeviceLoops* device = DeviceLoops::For(result)) {
    device->Extend(result, totals, {Beyond::Kind::kWrap}, context.Allocate(0, result.shape()));
    return OkStatus();
  }
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (totals[axis] != 0) result = RolledAlongAxis(result, axis, totals[axis], context.pool());
  }
  context.SetOutput(0, std::move(result));
  return OkStatus();
}

Status RollGradient(GradientContext& context) {
  context.Set(0, context.Op("Roll", {context.gradient(), -context.input(1), context.input(2)}));
  return OkStatus();
}

}  // namespace

void RegisterArrayReverseOps(Registry& registry) {
  registry.Op("Reverse(tensor: T, dims: bool) -> (output: T)")
      .Attrs("T: type")
      .Shape(SameAsInput<>)
      .Kernel(ReverseByMask)
      .Gradient(GradientByAdjoint<"Reverse">);
  registry.Op("ReverseV2(tensor: T, axis: Tidx) -> (output: T)")
      .Attrs("Tidx: indices = int32; T: type")
      .Shape(SameAsInput<>)
      .Kernel(ReverseByAxes)
      .Gradient(GradientByAdjoint<"ReverseV2">);
  registry.Op("ReverseSequence(input: T, seq_lengths: Tlen) -> (output: T)")
      .Attrs("seq_dim: int; batch_dim: int = 0; T: type; Tlen: indices = int64")
      .Shape(SameAsInput<>)
      .Kernel(ReverseSequence)
      .Gradient(GradientByAdjoint<"ReverseSequence">);
  registry.Op("Roll(input: T, shift: Tshift, axis: Taxis) -> (output: T)")
      .Attrs("T: type; Tshift: indices; Taxis: indices")
      .Shape(SameAsInput<>)
      .Kernel(RollKernel)
      .Gradient(RollGradient);
}

}  // namespace thaw::impl
