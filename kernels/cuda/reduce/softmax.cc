// Softmax, LogSoftmax and the two cross entropies.
#include "kernels/activation/logit_checks.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/reduce/softmax_args.h"

namespace thaw::impl::gpu {
namespace {

using SoftmaxKind = SoftmaxArgs::Kind;

template <SoftmaxKind kKind>
Status Softmax(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& logits = context.input(0);
  THAW_RETURN_IF_ERROR(CheckSoftmaxLogits(logits.shape()));
  Tensor& output = context.AllocateOrReuse(0, logits.shape(), {0});
  if (logits.size() == 0) return OkStatus();
  const int64_t classes = logits.shape().back();
  gpu.Launch(SoftmaxArgs{kKind, logits.dtype(), logits.size() / classes, classes,
                         BroadcastMatrix{gpu.In(logits), classes, 1}, gpu.Out(output)});
  return OkStatus();
}

// For a tensor of at most two axes.
BroadcastMatrix AsBroadcastMatrix(Gpu& gpu, const Tensor& tensor) {
  const int64_t columns = tensor.rank() > 0 ? tensor.shape().back() : 1;
  const bool has_rows = tensor.rank() == 2 && tensor.dim(0) > 1;
  return {gpu.In(tensor), has_rows ? columns : 0, columns > 1 ? 1 : 0};
}

// Allocates both outputs.
SoftmaxArgs CrossEntropyArgs(KernelContext& context, SoftmaxKind kind, const Shape& shape) {
  Gpu& gpu = Gpu::Of(context);
  return {.kind = kind,
          .dtype = context.output_type(0),
          .rows = shape[0],
          .classes = shape[1],
          .logits = AsBroadcastMatrix(gpu, context.input(0)),
          .output = gpu.Out(context.AllocateOrReuse(1, shape, {0})),
          .loss = gpu.Out(context.Allocate(0, {shape[0]})),
          .labels = AsBroadcastMatrix(gpu, context.input(1)),
          .label_type = context.input(1).dtype()};
}

Status DenseCrossEntropy(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Shape shape, BroadcastLogitsAndLabels(context.input(0).shape(),
                                                                    context.input(1).shape()));
  Gpu::Of(context).Launch(CrossEntropyArgs(context, SoftmaxKind::kDenseLoss, shape));
  return OkStatus();
}

Status SparseCrossEntropy(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Shape& shape = context.input(0).shape();
  THAW_RETURN_IF_ERROR(CheckSparseLabelShape(shape, context.input(1).shape()));
  SoftmaxArgs args = CrossEntropyArgs(context, SoftmaxKind::kSparseLoss, shape);
  args.bad_label = gpu.DeferCheck({context.input(1)}, [classes = shape[1]](auto labels) {
    return CheckLabelRange(Indices(labels[0]), classes);
  });
  gpu.Launch(args);
  return OkStatus();
}

}  // namespace

void RegisterSoftmaxKernels(Registry& registry) {
  GpuOp(registry, "Softmax").Kernel(Softmax<SoftmaxKind::kPlain>);
  GpuOp(registry, "LogSoftmax").Kernel(Softmax<SoftmaxKind::kLog>);
  GpuOp(registry, "SoftmaxCrossEntropyWithLogits").Kernel(DenseCrossEntropy);
  GpuOp(registry, "SparseSoftmaxCrossEntropyWithLogits").Kernel(SparseCrossEntropy);
}

}  // namespace thaw::impl::gpu
