// Evenly spaced numbers, the interval that each value falls in, and cross products.
#include "core/widening.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/elementwise/arithmetic.h"
#include "kernels/cuda/elementwise/family.h"
#include "kernels/cuda/elementwise/spacing_args.h"
#include "kernels/cuda/reduce/reduce.h"
#include "kernels/math/checks.h"

namespace thaw::impl::gpu {
namespace {

void WriteSequence(KernelContext& context, int64_t count, const Tensor& step_or_stop,
                   bool has_stop) {
  Gpu& gpu = Gpu::Of(context);
  const auto number = [](const Tensor& x) { return HostNumber{RealAt(x), IntAt(x)}; };
  Tensor& output = context.Allocate(0, {count});
  gpu.Launch(SequenceArgs{number(context.input(0)), number(step_or_stop), has_stop, gpu.Out(output),
                          output.dtype(), count});
}

Status RangeKernel(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t count,
                        RangeLength(context.input(0), context.input(1), context.input(2)));
  WriteSequence(context, count, context.input(2), /*has_stop=*/false);
  return OkStatus();
}

Status LinSpaceKernel(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t count, LinSpaceLength(context));
  WriteSequence(context, count, context.input(1), /*has_stop=*/true);
  return OkStatus();
}

// `bounds` is a matrix with a row for each equal share of `values`. They are compared as `dtype`.
void Search(KernelContext& context, const Tensor& bounds, const Tensor& values, DType dtype,
            bool is_upper) {
  Gpu& gpu = Gpu::Of(context);
  Tensor& positions = context.Allocate(0, values.shape());
  if (values.size() == 0) return;
  const Tensor wide_bounds = Cast(gpu, bounds, dtype);
  const Tensor wide_values = Cast(gpu, values, dtype);
  gpu.Launch(SearchArgs{gpu.In(wide_bounds), bounds.dim(1), gpu.In(wide_values),
                        values.size() / bounds.dim(0), values.size(), dtype, is_upper,
                        gpu.Out(positions), positions.dtype()});
}

template <bool kUpper>
Status SearchSortedKernel(KernelContext& context) {
  const Tensor& values = context.input(1);
  THAW_RETURN_IF_ERROR(CheckSearchRows(context.input(0), values));
  Search(context, context.input(0), values, WidenToInt64(values.dtype()), kUpper);
  return OkStatus();
}

class GpuBucketizeKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(const auto boundaries, BucketBoundaries(context.attrs()));
    const DType dtype =
        context.attrs().Type("T") == DType::kDouble ? DType::kDouble : DType::kFloat;
    const Tensor row = Tensor::Vector(boundaries).Reshaped({1, std::ssize(boundaries)});
    boundaries_ = Convert(row, dtype).On(&context.device());
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    Search(context, boundaries_, context.input(0), boundaries_.dtype(), /*is_upper=*/true);
    return OkStatus();
  }

 private:
  Tensor boundaries_;
};

Status CrossKernel(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& left = context.input(0);
  THAW_RETURN_IF_ERROR(CheckCrossFactors(left, context.input(1)));
  gpu.Launch(CrossArgs{gpu.In(left), gpu.In(context.input(1)),
                       gpu.Out(context.Allocate(0, left.shape())), left.dtype(), left.size()});
  return OkStatus();
}

}  // namespace

void RegisterSpacingKernels(Registry& registry) {
  GpuOp(registry, "Range").OnHost("start limit delta").Kernel(RangeKernel);
  GpuOp(registry, "LinSpace").OnHost("start stop num").Kernel(LinSpaceKernel);
  GpuOp(registry, "LowerBound").Only("T", kOrderedReals).Kernel(SearchSortedKernel<false>);
  GpuOp(registry, "UpperBound").Only("T", kOrderedReals).Kernel(SearchSortedKernel<true>);
  GpuOp(registry, "Bucketize").Kernel<GpuBucketizeKernel>();
  GpuOp(registry, "Cross").Kernel(CrossKernel);
}

}  // namespace thaw::impl::gpu
