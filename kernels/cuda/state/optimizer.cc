// The optimizers, dense and sparse.
#include "kernels/optimizers/optimizer.h"

#include "kernels/cuda/array/row_list.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/state/family.h"
#include "kernels/cuda/state/optimizer_args.h"
#include "kernels/cuda/state/sort_scratch.h"
#include "kernels/state/variable_access.h"

namespace thaw::impl::gpu {
namespace {

Fault CheckSettingsLater(Gpu& gpu, WeightRule rule, const Hyperparameters<Tensor>& settings) {
  std::vector<Tensor> evidence;
  const Hyperparameters<int> places = settings.Map([&](const Tensor& scalar) {
    if (!scalar.has_value()) return -1;
    evidence.push_back(scalar);
    return static_cast<int>(evidence.size() - 1);
  });
  return gpu.DeferCheck(std::move(evidence), [=](std::span<const Tensor> scalars) {
    return CheckHyperparameters(
        rule, places.Map([&](int place) { return place < 0 ? 0 : RealAt(scalars[place]); }));
  });
}

class GpuOptimizerKernel final : public OptimizerKernel {
 public:
  using OptimizerKernel::OptimizerKernel;

 private:
  Status Apply(KernelContext& context, const Step& step) const override {
    Gpu& gpu = Gpu::Of(context);
    // Some threads write while others have yet to read.
    const auto unaliased = [&](const Tensor* input) {
      if (input == nullptr) return Tensor();
      Tensor safe = *input;
      for (const Tensor* variable : step.variables) safe = Unaliased(safe, *variable);
      return safe;
    };
    const Hyperparameters<Tensor> settings = step.settings.Map(unaliased);
    const Tensor grad = unaliased(&step.grad);
    OptimizerArgs args{.rule = step.rule,
                       .dtype = grad.dtype(),
                       .settings = settings.Map([&](const Tensor& each) { return gpu.In(each); }),
                       .grad = gpu.In(grad),
                       .count = grad.size()};
    for (size_t i = 0; i < step.variables.size(); ++i) {
      args.variables[i] = gpu.Out(*step.variables[i]);
    }
    if (step.indices == nullptr) {
      if (IsFtrl(step.rule)) args.bad_settings = CheckSettingsLater(gpu, step.rule, settings);
      gpu.Launch(args);
      return OkStatus();
    }
    const Tensor& indices = *step.indices;
    const Shape& shape = step.variables[0]->shape();
    const GatherSizes sizes = GatherSizes::Of(shape, indices.shape(), 0, 0);
    RowList list =
        PickRows(gpu, CheckedPicker(gpu, indices, sizes, "indices"), indices.size(), shape[0]);
    list.Sort(gpu);
    if (IsFtrl(step.rule))
      list.fault = args.bad_settings = CheckSettingsLater(gpu, step.rule, settings);
    gpu.Launch(SparseOptimizerArgs{args, list.AsSorted(gpu), Divisor(sizes.width), list.fault});
    return OkStatus();
  }
};

}  // namespace

void RegisterOptimizerKernels(Registry& registry) {
  for (const OptimizerOp& op : OptimizerOps()) {
    GpuOp(registry, op.name)
        .Only("T", kFloats)
        .Hides(op.is_sparse ? BytesToSortUpdates : nullptr)
        .Kernel<GpuOptimizerKernel>(op.optimizer);
  }
}

}  // namespace thaw::impl::gpu
