// Float32 loops over rows whose columns each have their own coefficients, as in batch norm.
#ifndef THAW_KERNELS_SIMD_CHANNELS_H_
#define THAW_KERNELS_SIMD_CHANNELS_H_

#include <cstdint>

namespace thaw::impl {

// Each element of `rows`, less the entry of `centre` for its column.
struct CentredRows {
  const float* rows;
  const float* centre;
};

// Adds the sums of u, and of u v, down each column to `sums` and `products`.
void AddColumnSums(const CentredRows& u, const CentredRows& v, int64_t rows, int64_t columns,
                   float* sums, float* products);

// result = x * factor + offset, where those have an entry for each column. It may overwrite x.
void ScaleColumns(const CentredRows& x, const float* factor, const float* offset, int64_t rows,
                  int64_t columns, float* result);

// result = (u - v * share) * factor, likewise.
void ProjectColumns(const CentredRows& u, const CentredRows& v, const float* share,
                    const float* factor, int64_t rows, int64_t columns, float* result);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_CHANNELS_H_
