#include "kernels/cuda/containers/container_gpu.h"

#include "kernels/cuda/elementwise/arithmetic.h"

namespace thaw::impl::gpu {

void ContainerGpu::AddItems(const Tensor& a, const Tensor& b, Tensor& sum) {
  MapInto(*this, Binary::kAdd, a, b, sum);
}

void ContainerGpu::JoinItems(std::span<const Tensor> items, Tensor& whole) {
  if (whole.size() > 0) JoinColumns(items, /*rows=*/1, whole);
}

}  // namespace thaw::impl::gpu
