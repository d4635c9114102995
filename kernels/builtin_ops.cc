#include "kernels/builtin_ops.h"

#include "kernels/activation/ops.h"
#include "kernels/array/ops.h"
#include "kernels/audio/ops.h"
#include "kernels/autodiff/ops.h"
#include "kernels/checkpoint/ops.h"
#include "kernels/containers/ops.h"
#include "kernels/control/ops.h"
#include "kernels/ctc/ops.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cudnn_rnn/ops.h"
#include "kernels/image/ops.h"
#include "kernels/linalg/ops.h"
#include "kernels/math/ops.h"
#include "kernels/nn/ops.h"
#include "kernels/optimizers/ops.h"
#include "kernels/parsing/ops.h"
#include "kernels/product/ops.h"
#include "kernels/quantized/ops.h"
#include "kernels/ragged/ops.h"
#include "kernels/random/ops.h"
#include "kernels/ranks/ops.h"
#include "kernels/rnn/ops.h"
#include "kernels/segment/ops.h"
#include "kernels/sparse/ops.h"
#include "kernels/state/ops.h"
#include "kernels/strings/ops.h"
#include "kernels/tables/ops.h"

namespace thaw::impl {

void RegisterBuiltinOps(Registry& registry) {
  RegisterActivationOps(registry);
  RegisterArrayOps(registry);
  RegisterAudioOps(registry);
  RegisterAutodiffOps(registry);
  RegisterCheckpointOps(registry);
  RegisterContainerOps(registry);
  RegisterControlOps(registry);
  RegisterCtcOps(registry);
  RegisterCudnnRnnOps(registry);
  RegisterImageOps(registry);
  RegisterLinalgOps(registry);
  RegisterMathOps(registry);
  RegisterNnOps(registry);
  RegisterOptimizerOps(registry);
  RegisterParsingOps(registry);
  RegisterProductOps(registry);
  RegisterQuantizedOps(registry);
  RegisterRaggedOps(registry);
  RegisterRandomOps(registry);
  RegisterRankOps(registry);
  RegisterRnnOps(registry);
  RegisterSegmentOps(registry);
  RegisterSparseOps(registry);
  RegisterStateOps(registry);
  RegisterStringOps(registry);
  RegisterTableOps(registry);
  gpu::RegisterKernels(registry);
}

std::string_view OpsLeftOutOfBuild() { return ""; }

}  // namespace thaw::impl
