// What the ops on gradients of rows do alike on every device.
#ifndef THAW_KERNELS_AUTODIFF_ROWS_H_
#define THAW_KERNELS_AUTODIFF_ROWS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/autodiff/sparse_gradient.h"

namespace thaw::impl {

struct GradientRows {
  std::span<const SparseGradient::Chunk> chunks;  // In any memory.
  Shape shape;                                    // Of the dense tensor.
};

// The chunks of input 0, checked to be rows of the shape that input 1 spells, in a dtype that
// widens to `dtype`. Their indices are unchecked.
StatusOr<GradientRows> InputRows(KernelContext& context, DType dtype);
Status CheckHasRows(const GradientRows& rows);

// On the host.
struct DistinctRows {
  Tensor indices;               // In the order in which they first appear.
  std::vector<int64_t> places;  // Among those, of each row of each chunk.
};

StatusOr<DistinctRows> FindDistinctRows(std::span<const SparseGradient::Chunk> chunks,
                                        int64_t limit);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_AUTODIFF_ROWS_H_
