// Products of stacks of matrices, whose leading axes broadcast.
#ifndef THAW_KERNELS_PRODUCT_BATCH_PRODUCT_H_
#define THAW_KERNELS_PRODUCT_BATCH_PRODUCT_H_

#include <memory>

#include "core/op.h"
#include "kernels/simd/gemm.h"

namespace thaw::impl {

struct MatrixStack {
  int64_t rows() const { return tensor.dim(tensor.rank() - (transpose ? 1 : 2)); }
  int64_t columns() const { return tensor.dim(tensor.rank() - (transpose ? 2 : 1)); }
  Shape batch() const { return tensor.shape().Slice(0, tensor.rank() - 2); }
  MatrixView FloatMatrix(int64_t index) const;

  const Tensor& tensor;    // Of rank two or more.
  bool transpose = false;  // Without conjugation.
};

// Checks that the two can be multiplied.
StatusOr<Shape> StackProductShape(const MatrixStack& a, const MatrixStack& b);

// Whether a constant right-hand side is one float32 matrix.
bool CanBePacked(const MatrixStack& b);

// `output` has the shape of the product, and all three have one compute dtype. `packed`, unless
// null, stands for the elements of `b`. Only float32 can have an epilogue.
void MultiplyStacks(const MatrixStack& a, const MatrixStack& b, const PackedMatrix* packed,
                    const Epilogue& epilogue, Tensor& output, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_BATCH_PRODUCT_H_
