#ifndef THAW_KERNELS_CUDA_PRODUCT_TAIL_H_
#define THAW_KERNELS_CUDA_PRODUCT_TAIL_H_

#include "kernels/cuda/device/op.h"
#include "kernels/product/product_tail.h"  // IWYU pragma: export

namespace thaw::impl::gpu {

// `tensor` itself where it has as many elements. It must broadcast to `shape`.
Tensor Repeated(Gpu& gpu, const Tensor& tensor, const Shape& shape);

// Sets the output, with one pass over `product`, which is in the op's data format and which
// nothing else may see. ProductTail::CheckArgs must have passed.
Status FinishProduct(KernelContext& context, const ProductTail& tail, Tensor product,
                     int channel_axis);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_PRODUCT_TAIL_H_
