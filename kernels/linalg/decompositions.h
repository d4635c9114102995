// Dense linear algebra on one row-major matrix, in double or Complex128.
//
// Eigen takes long to compile, so it stays behind these plain declarations.
#ifndef THAW_KERNELS_LINALG_DECOMPOSITIONS_H_
#define THAW_KERNELS_LINALG_DECOMPOSITIONS_H_

#include <cstdint>
#include <span>

namespace thaw::impl {

// Results are row-major too, and the caller allocates them.
template <typename T>
struct DenseMatrix {
  struct Determinant {
    T sign;  // Of size one, or zero for a singular matrix.
    double log_size;
  };

  // These need a square matrix. Those that return a bool say whether they succeeded.

  // Reads the lower triangle, and fails unless the matrix is positive definite.
  bool Cholesky(T* lower) const;
  Determinant LogDeterminant() const;
  // Overwrites `x`, which is [rows, count], with the solution. Fails for a singular matrix.
  bool Solve(bool adjoint, int64_t count, T* x) const;
  // The same, reading only one triangle. A zero on the diagonal gives infinities or NaN.
  void SolveTriangular(bool lower, bool adjoint, int64_t count, T* x) const;
  // Reads the lower triangle. The values ascend; `vectors`, which may be null, are columns.
  bool SelfAdjointEigen(T* values, T* vectors) const;

  // `q` is [rows, inner] and `r` is [inner, columns], where `inner` is rows or min(rows, columns).
  void Qr(int64_t inner, T* q, T* r) const;
  // The values descend. `u` and `v` are both empty, or have `rows` and `columns` rows; they are
  // square where `full`. Fails for elements that are not finite.
  bool Svd(bool full, std::span<T> values, std::span<T> u, std::span<T> v) const;

  const T* data;
  int64_t rows;
  int64_t columns;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_LINALG_DECOMPOSITIONS_H_
