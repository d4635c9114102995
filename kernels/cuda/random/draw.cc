// Random tensors. Seeds stay on the host, where the CPU kernels' code finds each run's stream.
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/elementwise/arithmetic.h"
#include "kernels/cuda/random/draw_args.h"
#include "kernels/cuda/random/family.h"
#include "kernels/random/distributions.h"
#include "kernels/random/multinomial.h"

namespace thaw::impl::gpu {
namespace {

RandomOutput OutputOf(Gpu& gpu, const Philox& stream, Tensor& output) {
  return {stream, gpu.Out(output), output.dtype(), output.size()};
}

template <RealDistribution kDistribution>
Status DrawReals(KernelContext& context, const Philox& stream, Tensor& output) {
  Gpu& gpu = Gpu::Of(context);
  gpu.Launch(DrawRealsArgs{OutputOf(gpu, stream, output), kDistribution});
  return OkStatus();
}

template <bool kBounded>
Status DrawIntegers(KernelContext& context, const Philox& stream, Tensor& output) {
  Gpu& gpu = Gpu::Of(context);
  DrawIntegersArgs args = {.output = OutputOf(gpu, stream, output)};
  if constexpr (kBounded) {
    THAW_ASSIGN_OR_RETURN(args.range, ReadIntegerRange(context, output));
  }
  gpu.Launch(args);
  return OkStatus();
}

void DrawClasses(KernelContext& context, const Philox& stream, Tensor& output) {
  if (output.size() == 0) return;
  Gpu& gpu = Gpu::Of(context);
  Tensor logits = gpu.Allocate(DType::kDouble, context.input(0).shape());
  CastInto(gpu, context.input(0), logits);
  gpu.Launch(DrawClassesArgs{OutputOf(gpu, stream, output), gpu.Out<double>(logits), logits.dim(0),
                             logits.dim(1)});
}

HiddenBytes WideLogitsBytes(const OpCall& /*call*/, std::span<const Shape> inputs,
                            int /*threads*/) {
  return {.scratch = inputs[0].num_elements() * static_cast<int64_t>(sizeof(double))};
}

// `stateful` is empty where there is no such op, and `bounds` names further inputs.
void RegisterDistribution(Registry& registry, std::string_view stateful, std::string_view stateless,
                          Distribution distribution, std::string_view bounds = "") {
  const auto add = [&](std::string_view op, std::string_view seeds, Seeding seeding) {
    GpuOp(registry, op)
        .OnHost("shape")
        .OnHost(seeds)
        .OnHost(bounds)
        .Kernel<RandomTensor>(seeding, distribution);
  };
  if (!stateful.empty()) add(stateful, "", Seeding::kNode);
  add(stateless, "seed", Seeding::kSeedInput);
  add(Cat(stateless, "V2"), "key counter alg", Seeding::kKeyAndCounter);
}

}  // namespace

void RegisterRandomKernels(Registry& registry) {
  RegisterDistribution(registry, "RandomUniform", "StatelessRandomUniform",
                       DrawReals<RealDistribution::kUniform>);
  RegisterDistribution(registry, "RandomStandardNormal", "StatelessRandomNormal",
                       DrawReals<RealDistribution::kNormal>);
  RegisterDistribution(registry, "TruncatedNormal", "StatelessTruncatedNormal",
                       DrawReals<RealDistribution::kTruncatedNormal>);
  RegisterDistribution(registry, "RandomUniformInt", "StatelessRandomUniformInt",
                       DrawIntegers<true>, "minval maxval");
  RegisterDistribution(registry, "", "StatelessRandomUniformFullInt", DrawIntegers<false>);
  GpuOp(registry, "Multinomial")
      .OnHost("num_samples")
      .Hides(WideLogitsBytes)
      .Kernel<Multinomial>(Seeding::kNode, DrawClasses);
  GpuOp(registry, "StatelessMultinomial")
      .OnHost("num_samples seed")
      .Hides(WideLogitsBytes)
      .Kernel<Multinomial>(Seeding::kSeedInput, DrawClasses);
}

}  // namespace thaw::impl::gpu
