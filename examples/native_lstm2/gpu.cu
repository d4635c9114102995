// The GPU kernels: for CUDA where nvcc compiles this file, and otherwise for the simulated GPU.
#include "recurrence.h"

namespace {

template <typename Step>
struct OneUnit {
  THAW_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t sequence = index / step.units;
    step(sequence, index % step.units, step.mask[sequence] != 0);
  }

  Step step;
};

struct EachOnGpu {
  template <typename Step>
  void operator()(KernelContext& context, int64_t batch, const Step& step) const {
    thaw::plugin::ForEach(context, batch * step.units, OneUnit<Step>{step});
  }
};

void GpuForward(KernelContext& context) { Forward(context, nullptr, EachOnGpu()); }
void GpuBackward(KernelContext& context) { Backward(context, EachOnGpu()); }

}  // namespace

THAW_PLUGIN(registry) {
  using thaw::plugin::kGpu;
  registry.Kernel("NativeLstm2", GpuForward).Device(kGpu).OnHost("start step").Replayable();
  registry.Kernel("GradOfNativeLstm2", GpuBackward).Device(kGpu).OnHost("start step").Replayable();
}
