// Elementwise ops with more inputs than two, or their own rule for lining them up.
#include <vector>

#include "kernels/activation/bias.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/elementwise/arithmetic.h"
#include "kernels/cuda/elementwise/family.h"
#include "kernels/cuda/elementwise/walk.h"
#include "kernels/cuda/reduce/reduce.h"
#include "kernels/math/checks.h"
#include "kernels/math/elementwise.h"

namespace thaw::impl::gpu {
namespace {

Status AddNKernel(KernelContext& context) {
  if (context.num_inputs() == 1) {
    context.SetOutput(0, context.TakeInput(0));
    return OkStatus();
  }
  std::vector<const Tensor*> terms(context.num_inputs());
  for (int i = 0; i < context.num_inputs(); ++i) {
    terms[i] = &context.input(i);
    THAW_RETURN_IF_ERROR(RequireSameShape(*terms[0], *terms[i]));
  }
  AddAllInto(Gpu::Of(context), terms, context.AllocateOrReuse(0, terms[0]->shape(), {0, 1}));
  return OkStatus();
}

Status BiasAddKernel(KernelContext& context) {
  const Tensor& value = context.input(0);
  Tensor column;
  THAW_ASSIGN_OR_RETURN(const Tensor* bias, AlignBias(value, context.input(1),
                                                      HasChannelsFirst(context.attrs()), column));
  MapInto(Gpu::Of(context), Binary::kAdd, value, *bias,
          context.AllocateOrReuse(0, value.shape(), {0}));
  return OkStatus();
}

Status ClipKernel(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& x = context.input(0);
  const Tensor& lowest = context.input(1);
  const Tensor& highest = context.input(2);
  THAW_RETURN_IF_ERROR(CheckClipBounds(x, lowest, highest));
  ForEachWalk(gpu, {&x, &lowest, &highest}, context.AllocateOrReuse(0, x.shape(), {0}),
              [&](const Walk& walk) { gpu.Launch(ClipArgs{walk}); });
  return OkStatus();
}

template <SelectShapesFunction kShapesOf>
Status SelectKernel(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const SelectShapes shapes, kShapesOf(context));
  const Tensor condition = context.input(0).Reshaped(shapes.condition);
  Tensor& output = context.AllocateOrReuse(0, shapes.output, {1, 2});
  ForEachWalk(gpu, {&condition, &context.input(1), &context.input(2)}, output,
              [&](const Walk& walk) {
                gpu.Launch(SelectArgs{walk, SizeOf(output.dtype())});
              });
  return OkStatus();
}

}  // namespace

void RegisterCombiningKernels(Registry& registry) {
  for (const char* op : {"AddN", "AccumulateNV2"}) GpuOp(registry, op).Kernel(AddNKernel);
  for (const char* op : {"BiasAdd", "BiasAddV1"}) GpuOp(registry, op).Kernel(BiasAddKernel);
  GpuOp(registry, "ClipByValue").Only("T", kOrderedReals | kQuantized).Kernel(ClipKernel);
  GpuOp(registry, "Select").Kernel(SelectKernel<ShapesOfSelect>);
  GpuOp(registry, "SelectV2").Kernel(SelectKernel<ShapesOfSelectV2>);
}

}  // namespace thaw::impl::gpu
