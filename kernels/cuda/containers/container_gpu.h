#ifndef THAW_KERNELS_CUDA_CONTAINERS_CONTAINER_GPU_H_
#define THAW_KERNELS_CUDA_CONTAINERS_CONTAINER_GPU_H_

#include "kernels/containers/item_math.h"
#include "kernels/cuda/array/array_gpu.h"

namespace thaw::impl::gpu {

// The part of every GPU that adds and joins the items of containers.
class ContainerGpu : public ArrayGpu, public ItemMath {
 public:
  void AddItems(const Tensor& a, const Tensor& b, Tensor& sum) final;
  void JoinItems(std::span<const Tensor> items, Tensor& whole) final;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_CONTAINERS_CONTAINER_GPU_H_
