#include "kernels/cuda/device/open.h"
#include "kernels/cuda/product/gemm.h"

namespace thaw::impl::gpu {
namespace {

Status NoGpus() { return Unimplemented("GPUs are left out of this build"); }

}  // namespace

StatusOr<std::vector<std::unique_ptr<Device>>> OpenGpus(const GpuChoice& choice,
                                                        ThreadPool& /*host_pool*/) {
  if (choice.kind != GpuChoice::Kind::kNone && choice.kind != GpuChoice::Kind::kAuto) {
    return NoGpus();
  }
  return std::vector<std::unique_ptr<Device>>();
}

// Plugins are offered it, but cannot call it without a Gpu.
void Gemm(Gpu& /*gpu*/, const GemmArgs& /*args*/) { throw StatusError(NoGpus()); }

}  // namespace thaw::impl::gpu
