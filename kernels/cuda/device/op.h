// All that a file of GPU kernels needs.
#ifndef THAW_KERNELS_CUDA_DEVICE_OP_H_
#define THAW_KERNELS_CUDA_DEVICE_OP_H_

#include <memory>
#include <string_view>

#include "core/op.h"                  // IWYU pragma: export
#include "kernels/cuda/device/gpu.h"  // IWYU pragma: export

namespace thaw::impl::gpu {

// Gives an op that is declared already a GPU kernel:
//
//   GpuOp(registry, "Tile").OnHost("multiples").Kernel(Tile);
class GpuOp {
 public:
  GpuOp(Registry& registry, std::string_view op);

  // Without this, an attribute may be any of kPlain. The schema's own limits hold as well.
  GpuOp& Only(std::string_view type_attr, DTypeSet allowed);
  // Names of inputs and outputs, with spaces between. Strings and handles are there anyway.
  GpuOp& OnHost(std::string_view args);
  GpuOp& Hides(HiddenBytesFunction function);

  // Each of these three registers the kernel.
  void Kernel(KernelFunction function);
  template <typename K, typename... Args>
  void Kernel(Args... args) {
    Add([=]() -> std::unique_ptr<impl::Kernel> { return std::make_unique<K>(args...); });
  }
  // For a CPU kernel that touches elements only on the host, or through Tensor and CopyElements.
  void SameAsCpu();

 private:
  void Add(KernelFactory factory);

  Registry& registry_;
  KernelDef kernel_;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_OP_H_
