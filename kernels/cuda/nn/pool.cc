// Pooling and its gradients.
#include "kernels/nn/pool.h"

#include <limits>

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/nn/dnn_layers.h"
#include "kernels/cuda/nn/family.h"
#include "kernels/cuda/nn/window_args.h"

namespace thaw::impl::gpu {
namespace {

using Share = PoolGradientArgs::Share;

// With the channels first, each channel is an image of its own, so nothing is transposed.
WindowImages ImagesToPool(const PoolAttrs& attrs, const Window& window) {
  const bool is_split = attrs.window.channels_first;
  return {window.depth(), window.height(), window.width(),
          is_split ? window.batch * window.channels : window.batch, is_split ? 1 : window.channels};
}

Shape PooledShape(const PoolAttrs& attrs, const Window& window) {
  return attrs.window.InDataFormat(window.OutputShape(window.channels));
}

template <bool kAverages>
Status PoolForward(KernelContext& context, const PoolAttrs& attrs) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveForward(input.shape()));
  Shape shape = PooledShape(attrs, window);
  WindowImages images = ImagesToPool(attrs, window);
  if (const int64_t group = attrs.channel_group; group > 1) {
    // The channels are the width of the images, and the axes after them the channels.
    const int axis = attrs.window.channel_axis();
    shape[axis] /= group;
    images = {.width = {window.channels, shape[axis], group, group},
              .batch = shape.Product(0, axis),
              .channels = shape.Product(axis + 1, shape.rank())};
  }
  Tensor& result = context.Allocate(0, shape);
  const bool is_pooled =
      attrs.channel_group == 1 &&
      PoolWithDnn(gpu, kAverages ? DnnPoolingTask::kAverage : DnnPoolingTask::kMax, window,
                  attrs.window.channels_first, input, result);
  if (is_pooled && kAverages) return OkStatus();
  gpu.Launch(PoolArgs{StorageType(input.dtype()), images, kAverages, gpu.In(input), gpu.Out(result),
                      is_pooled});
  return OkStatus();
}

Status PoolWithArgmax(KernelContext& context, const PoolAttrs& attrs) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Window window, attrs.Resolve(input.shape()));
  const Shape shape = PooledShape(attrs, window);
  gpu.Launch(WindowMaximaArgs{input.dtype(), ImagesToPool(attrs, window), gpu.In(input),
                              context.output_type(1), gpu.Out(context.Allocate(1, shape)),
                              ArgmaxSpan(context.attrs(), window), gpu.In(input),
                              gpu.Out(context.Allocate(0, shape))});
  return OkStatus();
}

Status AverageBackward(KernelContext& context, const PoolAttrs& attrs) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveAverageBackward(context));
  Tensor& result = context.Allocate(0, attrs.window.InDataFormat(window.InputShape()));
  if (PoolWithDnn(gpu, DnnPoolingTask::kAverageGradient, window, attrs.window.channels_first,
                  context.input(1), result)) {
    return OkStatus();
  }
  gpu.Launch(PoolGradientArgs{result.dtype(), ImagesToPool(attrs, window), Share::kAverage,
                              gpu.In(context.input(1)), gpu.Out(result)});
  return OkStatus();
}

Status MaxBackward(KernelContext& context, const PoolAttrs& attrs) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& input = context.input(0);
  const Tensor& grads = context.input(2);
  THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveMaxBackward(context));
  const WindowImages images = ImagesToPool(attrs, window);
  const bool is_huge = input.size() > std::numeric_limits<int32_t>::max();
  Tensor maxima = gpu.Allocate(is_huge ? DType::kInt64 : DType::kInt32, grads.shape());
  gpu.Launch(WindowMaximaArgs{input.dtype(), images, gpu.In(input), maxima.dtype(), gpu.Out(maxima),
                              input.size()});
  gpu.Launch(PoolGradientArgs{input.dtype(), images, Share::kAtIndex, gpu.In(grads),
                              gpu.Out(context.Allocate(0, input.shape())), maxima.dtype(),
                              gpu.In(maxima)});
  return OkStatus();
}

HiddenBytes MaxBackwardScratch(const OpCall& /*call*/, std::span<const Shape> inputs,
                               int /*threads*/) {
  return {.scratch = inputs[2].num_elements() * int64_t{sizeof(int32_t)}};
}

Status Max3DBackward(KernelContext& context, const PoolAttrs& attrs) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveMax3DBackward(context));
  gpu.Launch(PoolGradientArgs{context.output_type(0), ImagesToPool(attrs, window),
                              Share::kNearMaximum, gpu.In(context.input(2)),
                              gpu.Out(context.Allocate(0, input.shape())), input.dtype(),
                              gpu.In(context.input(1)), gpu.In(input), kNearMaximum});
  return OkStatus();
}

Status MaxBackwardAdjoint(KernelContext& context, const PoolAttrs& attrs) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveMaxBackwardAdjoint(context));
  gpu.Launch(WindowMaximaArgs{.dtype = context.output_type(0),
                              .images = ImagesToPool(attrs, window),
                              .input = gpu.In(context.input(0)),
                              .source = gpu.In(context.input(2)),
                              .picked = gpu.Out(context.Allocate(0, PooledShape(attrs, window)))});
  return OkStatus();
}

using PoolFunction = Status (*)(KernelContext&, const PoolAttrs&);

class GpuPool final : public PoolKernel {
 public:
  explicit GpuPool(PoolFunction function) : function_(function) {}

 private:
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    return function_(context, attrs);
  }

  PoolFunction function_;
};

}  // namespace

void RegisterPoolKernels(Registry& registry) {
  const auto add = [&](const char* op, PoolFunction function, const char* on_host = "") {
    GpuOp(registry, op)
        .Only("T", kPlain - DType::kUint64)  // Integers are compared as int64.
        .OnHost(on_host)
        .Hides(function == MaxBackward ? MaxBackwardScratch : nullptr)
        .Kernel<GpuPool>(function);
  };
  constexpr const char* kWindowInputs = "ksize strides";
  for (const char* op : {"AvgPool", "AvgPool3D"}) add(op, PoolForward<true>);
  for (const char* op : {"MaxPool", "MaxPool3D"}) add(op, PoolForward<false>);
  add("MaxPoolV2", PoolForward<false>, kWindowInputs);
  add("MaxPoolWithArgmax", PoolWithArgmax);
  for (const char* op : {"AvgPoolGrad", "AvgPool3DGrad"})
    add(op, AverageBackward, "orig_input_shape");
  add("MaxPoolGrad", MaxBackward);
  add("MaxPoolGradV2", MaxBackward, kWindowInputs);
  add("MaxPool3DGrad", Max3DBackward);
  for (const char* op : {"MaxPoolGradGrad", "MaxPool3DGradGrad"}) add(op, MaxBackwardAdjoint);
  add("MaxPoolGradGradV2", MaxBackwardAdjoint, kWindowInputs);
}

}  // namespace thaw::impl::gpu
