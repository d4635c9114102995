// The memory that products take, for forecasts.
#ifndef THAW_KERNELS_SIMD_GEMM_MEMORY_H_
#define THAW_KERNELS_SIMD_GEMM_MEMORY_H_

#include <cstdint>

namespace thaw::impl {

// Of a PackedMatrix.
int64_t PackedBytes(int64_t rows, int64_t columns);
// Of one Gemm with a B that is not packed.
int64_t GemmScratchBytes(int64_t rows, int64_t depth, int64_t columns);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_GEMM_MEMORY_H_
