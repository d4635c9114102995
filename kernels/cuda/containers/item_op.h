#ifndef THAW_KERNELS_CUDA_CONTAINERS_ITEM_OP_H_
#define THAW_KERNELS_CUDA_CONTAINERS_ITEM_OP_H_

#include <initializer_list>
#include <string_view>

#include "core/registry.h"

namespace thaw::impl::gpu {

// Lets the CPU kernels of `ops` serve a GPU, for items of any dtype but string. Arguments with a
// fixed dtype, and shapes, only steer, so they are in the host's memory.
void ShareItemKernels(Registry& registry, std::initializer_list<std::string_view> ops);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_CONTAINERS_ITEM_OP_H_
