// The CPU kernels.
#include "recurrence.h"

namespace {

// A copy of the function for each width of vector, chosen when the library loads.
#if defined(__x86_64__) && defined(__GLIBC__)
#define FOR_EACH_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

template <typename Step>
LSTM_INLINE void RunUnits(const Step step, int64_t sequence) {
  if (step.mask[sequence] != 0) {
#pragma omp simd
    for (int64_t unit = 0; unit < step.units; ++unit) step(sequence, unit, true);
  } else {
#pragma omp simd
    for (int64_t unit = 0; unit < step.units; ++unit) step(sequence, unit, false);
  }
}

FOR_EACH_CPU void RunSequence(const ForwardStep& step, int64_t index) { RunUnits(step, index); }
FOR_EACH_CPU void RunSequence(const BackwardStep& step, int64_t index) { RunUnits(step, index); }
void RunSequence(const CarryStep& step, int64_t index) { RunUnits(step, index); }

struct EachOnThreads {
  template <typename Step>
  void operator()(KernelContext& context, int64_t batch, const Step& step) const {
    constexpr double kCyclesPerUnit = 12;
    context.ParallelFor(batch, kCyclesPerUnit * step.units, [&](int64_t begin, int64_t end) {
      for (int64_t sequence = begin; sequence < end; ++sequence) RunSequence(step, sequence);
    });
  }
};

class CpuForward {
 public:
  explicit CpuForward(thaw::plugin::PrepareContext& context) {
    const auto w = context.constant(kW);
    if (!w || w->rank() != 2) return;  // The shape function speaks of a bad one when the node runs.
    packed_w_ = context.Pack(w->dim(0), w->dim(1), Matrix{w->data<float>(), w->dim(1)}).packed;
  }

  void Run(KernelContext& context) const { Forward(context, packed_w_, EachOnThreads()); }

 private:
  const void* packed_w_ = nullptr;
};

void CpuBackward(KernelContext& context) { Backward(context, EachOnThreads()); }

}  // namespace

THAW_PLUGIN(registry) {
  registry.Kernel<CpuForward>("NativeLstm2");
  registry.Kernel("GradOfNativeLstm2", CpuBackward);
}
