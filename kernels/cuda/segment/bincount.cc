// Bincount and DenseBincount.
#include <utility>

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/segment/family.h"
#include "kernels/cuda/segment/fold_segments.h"
#include "kernels/segment/checks.h"

namespace thaw::impl::gpu {
namespace {

template <bool kIsDense>
Status CountIntoBins(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& values = context.input(0);
  const Tensor& weights = context.input(2);
  THAW_ASSIGN_OR_RETURN(Shape shape, BinsShape(context, kIsDense));
  CountValuesArgs args{
      .values = ListOfIds(gpu, values, shape.back()),
      .count = values.size(),
      .row_length = shape.rank() > 1 ? values.dim(1) : values.size(),
      .negative = gpu.DeferCheck(
          {values}, [](auto copies) { return CheckCountedValues(Indices(copies[0])); }),
      .dtype = weights.dtype(),
      .all_bins = shape.num_elements(),
      .weights = weights.size() > 0 ? gpu.In(weights) : nullptr,
      .only_presence = kIsDense && context.attrs().Bool("binary_output")};
  // Atomics add in no order, which matters only to weights that are floats.
  if (args.weights == nullptr || args.only_presence || !kFloats.contains(args.dtype)) {
    args.bins = gpu.Out(context.SetOutput(0, gpu.Zeros(args.dtype, std::move(shape))));
    gpu.Launch(args);
    return OkStatus();
  }
  Tensor& output = context.Allocate(0, std::move(shape));
  Tensor targets = gpu.Allocate(DType::kInt64, {args.count});
  args.targets = gpu.Out<int64_t>(targets);
  gpu.Launch(args);
  FoldSegments(gpu, {}, weights, StableSort(gpu, targets, KeyBitsFor(args.all_bins)), args.all_bins,
               output);
  return OkStatus();
}

HiddenBytes BincountScratch(const OpCall& call, std::span<const Shape> inputs, int /*threads*/) {
  if (!kFloats.contains(call.output_types[0])) return {};
  return {.scratch = kSortBytesPerKey * inputs[2].num_elements(), .is_estimate = true};
}

}  // namespace

void RegisterBincountKernels(Registry& registry) {
  GpuOp(registry, "Bincount").OnHost("size").Hides(BincountScratch).Kernel(CountIntoBins<false>);
  GpuOp(registry, "DenseBincount")
      .OnHost("size")
      .Hides(BincountScratch)
      .Kernel(CountIntoBins<true>);
}

}  // namespace thaw::impl::gpu
