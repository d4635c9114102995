// Picking slices of a tensor of any dtype, on any device. Every shape and index is checked.
#ifndef THAW_KERNELS_ARRAY_GATHER_H_
#define THAW_KERNELS_ARRAY_GATHER_H_

#include <cstdint>

#include "core/gradient.h"
#include "core/tensor.h"
#include "core/thread_pool.h"
#include "kernels/array/index_check.h"

namespace thaw::impl {

// From params[batch, outer, limit, width] and rows[batch, count] to [batch, outer, count, width].
struct GatherSizes {
  // `axis` and `batch_dims` count from the front.
  static GatherSizes Of(const Shape& params, const Shape& indices, int axis, int batch_dims) {
    return {.outer = params.Product(batch_dims, axis),
            .limit = params[axis],
            .count = indices.Product(batch_dims, indices.rank()),
            .width = params.Product(axis + 1, params.rank())};
  }

  int64_t outer = 1;
  int64_t limit = 0;
  int64_t count = 0;
  int64_t width = 0;
};

// As GatherV2. A negative `axis` counts from the end of `params`, and a negative `batch_dims` from
// the end of `indices`. The result never shares memory with `params`.
StatusOr<Tensor> GatherAlongAxis(const Tensor& params, const Tensor& indices, int64_t axis,
                                 int64_t batch_dims, ThreadPool& pool);
StatusOr<PartialShape> GatherAlongAxisShape(const PartialShape& params, const PartialShape& indices,
                                            int64_t axis, int64_t batch_dims);

// As GatherNd.
StatusOr<Tensor> GatherAtNd(const Tensor& params, const Tensor& indices, ThreadPool& pool,
                            BadIndices policy = BadIndices::kRefuse);
StatusOr<PartialShape> GatherAtNdShape(const PartialShape& params, const PartialShape& indices);
// Input 0 is a tensor, or the handle of a variable.
Status GatherNdGradient(GradientContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_GATHER_H_
