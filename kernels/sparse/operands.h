// The checks that the CPU's and the GPU's kernels of sparse ops share.
#ifndef THAW_KERNELS_SPARSE_OPERANDS_H_
#define THAW_KERNELS_SPARSE_OPERANDS_H_

#include "kernels/sparse/sparse_tensor.h"

namespace thaw::impl {

// Each checks the shapes of all inputs, and returns the sparse one as SparseTensor::AsGiven does.
StatusOr<SparseTensor> ReadEntriesToDensify(const KernelContext& context);  // SparseToDense
StatusOr<SparseTensor> ReadSparseAddend(const KernelContext& context);      // SparseTensorDenseAdd
StatusOr<SparseTensor> ReadSparseFactor(const KernelContext& context);  // SparseTensorDenseMatMul

Status CheckStrictOrder(const SparseTensor& sparse);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SPARSE_OPERANDS_H_
