// The three forms that a column of features can take.
#ifndef THAW_KERNELS_PARSING_FEATURE_TENSORS_H_
#define THAW_KERNELS_PARSING_FEATURE_TENSORS_H_

#include "kernels/parsing/example_batch.h"
#include "kernels/ragged/ragged_tensor.h"
#include "kernels/sparse/sparse_tensor.h"

namespace thaw::impl {

// Each cell has `cell_shape`, and `default_value`, unless it is empty, stands in for an absent
// one. Where the first size of `cell_shape` is unknown, `default_value` pads the shorter cells.
StatusOr<Tensor> DenseFeature(const FeatureColumn& column, const PartialShape& cell_shape,
                              const Tensor& default_value);

StatusOr<SparseTensor> SparseFeature(const FeatureColumn& column, DType dtype);

// One row for each cell.
StatusOr<RaggedTensor> RaggedFeature(const FeatureColumn& column, DType dtype);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PARSING_FEATURE_TENSORS_H_
