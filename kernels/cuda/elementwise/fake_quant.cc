// Fake quantization. Ranges that are learnt stay on the GPU, where each thread nudges its own.
#include "kernels/quantized/fake_quant.h"

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/elementwise/fake_quant_args.h"
#include "kernels/cuda/elementwise/family.h"
#include "kernels/cuda/reduce/reduce.h"

namespace thaw::impl::gpu {
namespace {

StatusOr<Grids> GridsOf(const KernelContext& context, RangeSource source, int first) {
  const Gpu& gpu = Gpu::Of(context);
  const Tensor& values = context.input(first);
  Grids grids = {.values = gpu.In<float>(values), .count = values.size(), .channels = 1};
  THAW_ASSIGN_OR_RETURN(grids.codes, CheckFakeQuant(context, source, first));
  if (source == RangeSource::kAttrs) {
    grids.min = context.attrs().Float("min");
    grids.max = context.attrs().Float("max");
  } else {
    grids.channels = context.input(first + 1).size();
    grids.mins = gpu.In<float>(context.input(first + 1));
    grids.maxes = gpu.In<float>(context.input(first + 2));
  }
  return grids;
}

template <RangeSource kSource>
Status FakeQuantKernel(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const Grids grids, GridsOf(context, kSource, 0));
  Tensor& snapped = context.AllocateOrReuse(0, context.input(0).shape(), {0});
  gpu.Launch(SnapToGridsArgs{grids, ScalingFor(kSource), gpu.Out<float>(snapped)});
  return OkStatus();
}

template <RangeSource kSource>
Status FakeQuantBackwardKernel(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const Grids grids, GridsOf(context, kSource, 1));
  const Tensor& gradients = context.input(0);
  SnapToGridsBackwardArgs args = {
      grids, gpu.In<float>(gradients),
      gpu.Out<float>(context.AllocateOrReuse(0, gradients.shape(), {0})), nullptr};
  if constexpr (kSource == RangeSource::kAttrs) {
    gpu.Launch(args);
  } else {
    const int64_t rows = grids.count == 0 ? 0 : grids.count / grids.channels;
    Tensor outside = gpu.Allocate(DType::kFloat, {2, rows, grids.channels});
    args.outside = gpu.Out<float>(outside);
    gpu.Launch(args);
    const Tensor sums = Reduce(gpu, Reduction::kSum, outside, {0, 1, 0}, {2, grids.channels});
    for (int i : {1, 2})
      context.SetOutput(i, sums.Row(i - 1).Reshaped(context.input(i + 1).shape()));
  }
  return OkStatus();
}

HiddenBytes OutsideGradientBytes(const OpCall& /*call*/, std::span<const Shape> inputs,
                                 int /*threads*/) {
  constexpr int64_t kBytesForElement = 2 * sizeof(float);
  return {.scratch = inputs.size() > 2 ? inputs[0].num_elements() * kBytesForElement : 0};
}

template <RangeSource kSource>
void RegisterForwardAndBackward(Registry& registry, std::string_view op) {
  GpuOp(registry, op).Kernel(FakeQuantKernel<kSource>);
  GpuOp(registry, Cat(op, "Gradient"))
      .Hides(OutsideGradientBytes)
      .Kernel(FakeQuantBackwardKernel<kSource>);
}

}  // namespace

void RegisterFakeQuantKernels(Registry& registry) {
  RegisterForwardAndBackward<RangeSource::kAttrs>(registry, "FakeQuantWithMinMaxArgs");
  RegisterForwardAndBackward<RangeSource::kScalars>(registry, "FakeQuantWithMinMaxVars");
  RegisterForwardAndBackward<RangeSource::kChannels>(registry, "FakeQuantWithMinMaxVarsPerChannel");
}

}  // namespace thaw::impl::gpu
