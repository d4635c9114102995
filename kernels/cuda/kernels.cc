#include "kernels/cuda/kernels.h"

#include "kernels/cuda/array/family.h"
#include "kernels/cuda/containers/family.h"
#include "kernels/cuda/ctc/family.h"
#include "kernels/cuda/elementwise/family.h"
#include "kernels/cuda/image/family.h"
#include "kernels/cuda/nn/family.h"
#include "kernels/cuda/plumbing/family.h"
#include "kernels/cuda/product/family.h"
#include "kernels/cuda/random/family.h"
#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/rnn/family.h"
#include "kernels/cuda/segment/family.h"
#include "kernels/cuda/state/family.h"

namespace thaw::impl::gpu {

void RegisterKernels(Registry& registry) {
  RegisterArrayKernels(registry);
  RegisterContainerKernels(registry);
  RegisterCtcKernels(registry);
  RegisterElementwiseKernels(registry);
  RegisterImageKernels(registry);
  RegisterNnKernels(registry);
  RegisterPlumbingKernels(registry);
  RegisterProductKernels(registry);
  RegisterRandomKernels(registry);
  RegisterReduceKernels(registry);
  RegisterRnnKernels(registry);
  RegisterSegmentKernels(registry);
  RegisterStateKernels(registry);
}

}  // namespace thaw::impl::gpu
