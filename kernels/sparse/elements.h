// Moving single elements of any dtype.
#ifndef THAW_KERNELS_SPARSE_ELEMENTS_H_
#define THAW_KERNELS_SPARSE_ELEMENTS_H_

#include <cstdint>
#include <span>

#include "core/tensor.h"
#include "core/thread_pool.h"

namespace thaw::impl {

// Fills `to`, whose size is a multiple of `pattern`'s, with copies of it.
void FillWithPattern(const Tensor& pattern, Tensor& to);

// The rows of `from` that `rows` lists, which must all exist.
Tensor PickRows(const Tensor& from, std::span<const int64_t> rows);

// The tensors one after the other. There is at least one, and all have the same rows' shape.
Tensor AppendRows(std::span<const Tensor> parts);

// `tensor` broadcast to `shape`. They may share memory.
StatusOr<Tensor> StretchTo(const Tensor& tensor, const Shape& shape, ThreadPool& pool);

// Writes the coordinates of the element at `offset` in a tensor of `shape`, none of whose
// sizes is zero. The first coordinate takes whatever the others cannot.
void OffsetToCoordinates(int64_t offset, const Shape& shape, int64_t* coordinates);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SPARSE_ELEMENTS_H_
