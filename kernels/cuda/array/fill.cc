// Ops that repeat values.
#include "kernels/cuda/array/family.h"
#include "kernels/cuda/array/fill_args.h"
#include "kernels/cuda/device/op.h"

namespace thaw::impl::gpu {
namespace {

Status FillKernel(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& dims = context.input(0);
  const Tensor& value = context.input(1);
  THAW_REQUIRE(dims.rank() <= 1, "dims must be a vector, but has shape ", dims.shape());
  THAW_REQUIRE(value.rank() <= 1 && value.size() == 1, "value must be a scalar, but has shape ",
               value.shape());
  Tensor& output = context.Allocate(0, ToDims(dims));
  gpu.Launch(FillArgs{gpu.In(value), gpu.Out(output), output.size(), SizeOf(value.dtype())});
  return OkStatus();
}

}  // namespace

void RegisterFillKernels(Registry& registry) {
  GpuOp(registry, "Fill").OnHost("dims").Kernel(FillKernel);
}

}  // namespace thaw::impl::gpu
