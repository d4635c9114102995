// Batch norm and local response normalisation. With or without cuDNN, the reserve spaces hold the
// mean and the variance, as on the CPU, so the gradient may run on another device.
#include "kernels/nn/normalization.h"

#include <algorithm>

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/nn/dnn_layers.h"
#include "kernels/cuda/nn/family.h"
#include "kernels/cuda/nn/normalization_args.h"
#include "kernels/cuda/nn/occupancy.h"

namespace thaw::impl::gpu {
namespace {

// Holds the scratch memory of a ChannelData, and fills in what both directions have alike.
struct ChannelScratch {
  // `scale` is the first of the op's vectors. Both ops have the mean and the variance at 3 and 4.
  ChannelScratch(KernelContext& context, const ChannelSizes& sizes, int x, int scale, bool sums) {
    constexpr int64_t kShortestSlab = 8;
    Gpu& gpu = Gpu::Of(context);
    const int64_t threads = ResidentThreads(gpu);
    const int64_t slabs =
        sums ? std::max<int64_t>(1, std::min(threads / std::max<int64_t>(sizes.channels, 1),
                                             sizes.per_channel() / kShortestSlab))
             : 0;
    static_assert(sizeof(ChannelSums) == sizeof(ChannelTerms));
    memory = gpu.Allocate(DType::kUint8, {slabs + 1, sizes.channels, sizeof(ChannelSums)});
    data = {.dtype = context.output_type(0),
            .outer = sizes.outer,
            .channels = sizes.channels,
            .inner = sizes.inner,
            .x = gpu.In(context.input(x)),
            .result = gpu.Out(context.AllocateOrReuse(0, context.input(0).shape(), {0})),
            .vector_type = context.input(scale).dtype(),
            .scale = gpu.In(context.input(scale)),
            .mean = gpu.In(context.input(3)),
            .variance = gpu.In(context.input(4)),
            .epsilon = context.attrs().Float("epsilon"),
            .is_training = context.attrs().Bool("is_training"),
            .slabs = slabs,
            .sums = gpu.Out<ChannelSums>(memory) + sizes.channels,
            .terms = gpu.Out<ChannelTerms>(memory)};
  }

  Tensor memory;
  ChannelData data;
};

void BatchNormWithoutDnn(KernelContext& context, const ChannelSizes& sizes) {
  Gpu& gpu = Gpu::Of(context);
  const bool is_training = context.attrs().Bool("is_training");
  const ChannelScratch scratch(context, sizes, 0, 1, is_training);
  BatchNormArgs args = {scratch.data, gpu.In(context.input(2))};
  if (is_training) {
    const auto vector = [&](int i) { return gpu.Out(context.Allocate(i, {sizes.channels})); };
    args.new_share = context.attrs().Float("exponential_avg_factor");
    args.running_mean = vector(1);
    args.running_variance = vector(2);
    args.batch_mean = vector(3);
    args.batch_variance = vector(4);
  }
  gpu.Launch(args);
}

Status BatchNormForward(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const ChannelSizes sizes, CheckBatchNorm(context));
  if (!BatchNormWithDnn(context, sizes)) BatchNormWithoutDnn(context, sizes);
  if (!context.attrs().Bool("is_training")) {
    for (const int output : {1, 3}) context.SetOutput(output, context.input(3));
    for (const int output : {2, 4}) context.SetOutput(output, context.input(4));
  }
  if (context.num_outputs() > 5) context.SetOutput(5, gpu.Zeros(context.output_type(5), {}));
  return OkStatus();
}

Status BatchNormBackward(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const ChannelSizes sizes, CheckBatchNormGrad(context));
  for (const int unused : {3, 4}) context.Allocate(unused, {0});
  if (BatchNormGradientWithDnn(context, sizes)) return OkStatus();
  ChannelScratch scratch(context, sizes, 1, 2, true);
  scratch.data.dy = gpu.In(context.input(0));
  gpu.Launch(BatchNormGradientArgs{scratch.data,
                                   gpu.Out<float>(context.Allocate(1, {sizes.channels})),
                                   gpu.Out<float>(context.Allocate(2, {sizes.channels}))});
  return OkStatus();
}

Status LocalResponseOnGpu(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_RETURN_IF_ERROR(CheckLocalResponse(context));
  const Attrs& attrs = context.attrs();
  const bool is_backward = context.num_inputs() > 1;
  const Tensor& x = context.input(is_backward ? 1 : 0);
  LocalResponseArgs args = {x.dtype(),
                            x.size(),
                            x.shape().back(),
                            attrs.Int("depth_radius"),
                            attrs.Float("bias"),
                            attrs.Float("alpha"),
                            attrs.Float("beta"),
                            gpu.In(x),
                            gpu.Out(context.Allocate(0, x.shape()))};
  Tensor scratch;
  if (is_backward) {
    scratch = gpu.Allocate(DType::kFloat, x.shape());
    args.y = gpu.In(context.input(2));
    args.dy = gpu.In(context.input(0));
    args.scratch = gpu.Out<float>(scratch);
  }
  gpu.Launch(args);
  return OkStatus();
}

HiddenBytes LocalResponseScratch(const OpCall& /*call*/, std::span<const Shape> inputs,
                                 int /*threads*/) {
  return {.scratch = inputs[0].num_elements() * int64_t{sizeof(float)}};
}

}  // namespace

void RegisterNormalizationKernels(Registry& registry) {
  for (const char* version : {"", "V2", "V3"}) {
    GpuOp(registry, Cat("FusedBatchNorm", version)).Kernel(BatchNormForward);
    GpuOp(registry, Cat("FusedBatchNormGrad", version)).Kernel(BatchNormBackward);
  }
  GpuOp(registry, "LRN").Kernel(LocalResponseOnGpu);
  GpuOp(registry, "LRNGrad").Hides(LocalResponseScratch).Kernel(LocalResponseOnGpu);
}

}  // namespace thaw::impl::gpu
