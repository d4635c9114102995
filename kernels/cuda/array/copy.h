// Moving elements of any plain dtype within a GPU. Nothing here checks its arguments.
//
// The functions of kernels/array/{strided_view,strided_slice,transpose,margins}.h lead here for
// tensors on a GPU, so a kernel that moves data only through those can be SameAsCpu.
#ifndef THAW_KERNELS_CUDA_ARRAY_COPY_H_
#define THAW_KERNELS_CUDA_ARRAY_COPY_H_

#include <cstdint>
#include <span>

#include "kernels/array/strided_view.h"  // IWYU pragma: export
#include "kernels/cuda/array/element_arg.h"
#include "kernels/cuda/device/gpu.h"

namespace thaw::impl::gpu {

// Sets every element to the first of `value`, which may be on the GPU or on the host.
void Fill(Gpu& gpu, Tensor& tensor, const Tensor& value);

// The views have one shape, and no element in common.
void CopyView(Gpu& gpu, const Tensor& from, const StridedView& source, Tensor& to,
              const StridedView& target);

// Axis i of the result is axis `perm[i]` of `tensor`, whose memory it may share.
Tensor Transposed(Gpu& gpu, const Tensor& tensor, const Shape& perm);

// Copies `pieces` into `whole`, where they lie side by side if all are seen as matrices with that
// many rows. One launch takes over a hundred pieces.
void JoinColumns(Gpu& gpu, std::span<const Tensor> pieces, int64_t rows, Tensor& whole);

// The first element of `value`, which may be on the GPU or on the host.
ElementArg ElementArgOf(Gpu& gpu, const Tensor& value);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_COPY_H_
