// Marks the GPU kernels that are the CPU's own; see GpuOp::SameAsCpu.
#ifndef THAW_KERNELS_CUDA_DEVICE_SHARED_FACTORY_H_
#define THAW_KERNELS_CUDA_DEVICE_SHARED_FACTORY_H_

#include <memory>

#include "core/registry.h"

namespace thaw::impl::gpu {

struct SharedFactory {
  std::unique_ptr<Kernel> operator()() const { return of_cpu(); }

  KernelFactory of_cpu;
};

inline bool IsSameAsCpu(const KernelDef& kernel) {
  return kernel.factory.target<SharedFactory>() != nullptr;
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_SHARED_FACTORY_H_
