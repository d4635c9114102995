#include "kernels/cuda/device/open.h"

namespace thaw::impl::gpu {

StatusOr<std::vector<std::unique_ptr<Device>>> OpenGpus(const GpuChoice& choice,
                                                        ThreadPool& /*host_pool*/) {
  if (choice.kind != GpuChoice::Kind::kNone && choice.kind != GpuChoice::Kind::kAuto) {
    return Unimplemented("GPUs are left out of this build");
  }
  return std::vector<std::unique_ptr<Device>>();
}

}  // namespace thaw::impl::gpu
