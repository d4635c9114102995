// What the recurrent cells share: their matrices, and checks of their shapes.
#ifndef THAW_KERNELS_RNN_CELL_WEIGHTS_H_
#define THAW_KERNELS_RNN_CELL_WEIGHTS_H_

#include <cstdint>
#include <initializer_list>
#include <memory>

#include "core/op.h"
#include "kernels/simd/gemm.h"

namespace thaw::impl {

// The sizes of a cell, or of one step of a sequence.
struct CellSizes {
  // `x` is [batch, inputs], or has `steps` in front for a sequence. `state` is [batch, units].
  static StatusOr<CellSizes> Of(const Shape& x, const Shape& state, bool is_sequence);

  int64_t steps = 1;
  int64_t batch = 0;
  int64_t inputs = 0;
  int64_t units = 0;
};

// Refuses any of the inputs that has another shape.
Status RequireInputShapes(const KernelContext& context, std::initializer_list<int> inputs,
                          const Shape& shape);

// Rows [first, first + count) of a matrix.
MatrixView RowsOf(const Tensor& matrix, int64_t first, int64_t count);
// All the axes but the last as rows.
MatrixView AsMatrix(const Tensor& tensor);

// [x, h], from two matrices with as many rows.
Tensor JoinColumns(const Tensor& x, const Tensor& h);

// A weight matrix, packed ahead where the input that holds it is constant.
class CellWeights {
 public:
  // Gives up the constant: the kernel must then read it only through this class.
  void PackIfConstant(PrepareContext& context, int input);

  // c = a * weights. The elements of `weights` are not read where they were packed.
  void Multiply(const Tensor& a, const Tensor& weights, const GemmOutput& c,
                ThreadPool& pool) const;

 private:
  std::shared_ptr<const PackedMatrix> packed_;
};

// Refuses a gradient for any output but those that the cell's backward op takes one for.
Status RequireGradientsOnlyOf(const GradientContext& context, std::initializer_list<int> outputs);

// For the layer `[x, hidden] * weights + bias`, whose result has that gradient. `weights` and
// `bias` say which inputs those are.
void SetLayerGradients(GradientContext& context, Term x, Term hidden, Term gradient, int weights,
                       int bias);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RNN_CELL_WEIGHTS_H_
