// The calls that thaw makes to cuBLAS, spelled so that no CUDA toolkit is needed to compile them.
// hardware/blas_library.cc holds every value and signature against the real header.
#ifndef THAW_KERNELS_CUDA_DRIVER_BLAS_H_
#define THAW_KERNELS_CUDA_DRIVER_BLAS_H_

#include <cstdint>

namespace thaw::impl::gpu {

using BlasHandle = struct OpaqueBlas*;

// NOLINTBEGIN(performance-enum-size): the library's enums are ints.
enum class BlasStatus : int {
  kSuccess = 0,
  kAllocationFailed = 3,
  kInvalidValue = 7,
  kExecutionFailed = 13,
  kNotSupported = 15,
};
enum class BlasOperation : int { kNone = 0, kTranspose = 1, kAdjoint = 2 };
enum class BlasType : int {
  kFloat = 0,
  kDouble = 1,
  kHalf = 2,
  kComplex64 = 4,
  kComplex128 = 5,
  kBfloat16 = 14,
};
enum class BlasCompute : int { kFloat = 68, kDouble = 70 };
enum class BlasAlgorithm : int { kDefault = -1 };
// NOLINTEND(performance-enum-size)

// X(name without "cublas", parameters...). Matrices are column-major.
#define THAW_BLAS_CALLS(X)                                                                         \
  X(GemmEx_64, BlasHandle, BlasOperation, BlasOperation, int64_t m, int64_t n, int64_t k,          \
    const void* alpha, const void* a, BlasType, int64_t lda, const void* b, BlasType, int64_t ldb, \
    const void* beta, void* c, BlasType, int64_t ldc, BlasCompute, BlasAlgorithm)                  \
  X(GemmStridedBatchedEx_64, BlasHandle, BlasOperation, BlasOperation, int64_t m, int64_t n,       \
    int64_t k, const void* alpha, const void* a, BlasType, int64_t lda, long long stride_a,        \
    const void* b, BlasType, int64_t ldb, long long stride_b, const void* beta, void* c, BlasType, \
    int64_t ldc, long long stride_c, int64_t count, BlasCompute, BlasAlgorithm)

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
struct BlasApi {
#define THAW_DECLARE(name, ...) BlasStatus (*name)(__VA_ARGS__);
  THAW_BLAS_CALLS(THAW_DECLARE)
#undef THAW_DECLARE
  const char* (*GetStatusName)(BlasStatus);
};
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DRIVER_BLAS_H_
