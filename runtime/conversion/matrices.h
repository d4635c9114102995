// Cutting and joining the float matrices and vectors of a layer. Shapes are not checked.
#ifndef THAW_RUNTIME_CONVERSION_MATRICES_H_
#define THAW_RUNTIME_CONVERSION_MATRICES_H_

#include <vector>

#include "core/tensor.h"

namespace thaw::impl {

Tensor RowRange(const Tensor& matrix, int64_t first, int64_t count);
Tensor JoinRows(const Tensor& top, const Tensor& bottom);
// These two work on the last axis, so also on vectors. The blocks have one width.
std::vector<Tensor> SplitColumns(const Tensor& tensor, int64_t blocks);
Tensor JoinColumns(const std::vector<Tensor>& blocks);
Tensor TransposedMatrix(const Tensor& matrix);

// `scale * vector + offset`, and `a + b`, each rounded once.
Tensor ScaledAndShifted(const Tensor& vector, double scale, double offset);
Tensor SumOfVectors(const Tensor& a, const Tensor& b);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_MATRICES_H_
