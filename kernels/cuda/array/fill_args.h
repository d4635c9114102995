#ifndef THAW_KERNELS_CUDA_ARRAY_FILL_ARGS_H_
#define THAW_KERNELS_CUDA_ARRAY_FILL_ARGS_H_

#include <cstddef>
#include <cstdint>

namespace thaw::impl::gpu {

struct FillArgs {
  const void* value;
  void* output;
  int64_t count;
  size_t width;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_FILL_ARGS_H_
