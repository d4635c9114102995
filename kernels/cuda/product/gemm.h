// Matrix products on a GPU. They throw StatusError.
#ifndef THAW_KERNELS_CUDA_PRODUCT_GEMM_H_
#define THAW_KERNELS_CUDA_PRODUCT_GEMM_H_

#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/product/gemm_args.h"  // IWYU pragma: export

namespace thaw::impl::gpu {

// Any size may be zero.
void Gemm(Gpu& gpu, const GemmArgs& args);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_PRODUCT_GEMM_H_
