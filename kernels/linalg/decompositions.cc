#include "kernels/linalg/decompositions.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <cmath>
#include <complex>

namespace thaw::impl {
namespace {

// Every algorithm works on this one type, so that they share their instantiations.
template <typename T>
using EigenMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

// Plain loops compile far faster than assignments between Eigen's storage orders.
template <typename T>
EigenMatrix<T> FromRows(const DenseMatrix<T>& from, bool adjoint = false) {
  EigenMatrix<T> matrix(from.rows, from.columns);
  for (int64_t i = 0; i < from.rows; ++i) {
    for (int64_t j = 0; j < from.columns; ++j) {
      matrix(i, j) = adjoint ? Eigen::numext::conj(from.data[j * from.columns + i])
                             : from.data[i * from.columns + j];
    }
  }
  return matrix;
}

template <typename T>
void ToRows(const EigenMatrix<T>& matrix, T* to) {
  for (int64_t i = 0; i < matrix.rows(); ++i) {
    for (int64_t j = 0; j < matrix.cols(); ++j) *to++ = matrix(i, j);
  }
}

}  // namespace

template <typename T>
bool DenseMatrix<T>::Cholesky(T* lower) const {
  const Eigen::LLT<EigenMatrix<T>> factors(FromRows(*this));
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < rows; ++j) *lower++ = j <= i ? factors.matrixLLT()(i, j) : T(0);
  }
  return factors.info() == Eigen::Success;
}

template <typename T>
typename DenseMatrix<T>::Determinant DenseMatrix<T>::LogDeterminant() const {
  if (rows == 0) return {1, 0};
  const Eigen::PartialPivLU<EigenMatrix<T>> factors(FromRows(*this));
  Determinant result = {T(factors.permutationP().determinant()), 0};
  for (int64_t i = 0; i < rows; ++i) {
    const T pivot = factors.matrixLU()(i, i);
    result.sign *= pivot == T(0) ? T(0) : pivot / std::abs(pivot);
    result.log_size += std::log(std::abs(pivot));
  }
  return result;
}

template <typename T>
bool DenseMatrix<T>::Solve(bool adjoint, int64_t count, T* x) const {
  const Eigen::PartialPivLU<EigenMatrix<T>> factors(FromRows(*this, adjoint));
  for (int64_t i = 0; i < rows; ++i) {
    if (factors.matrixLU()(i, i) == T(0)) return false;
  }
  ToRows<T>(factors.solve(FromRows<T>({x, rows, count})), x);
  return true;
}

template <typename T>
void DenseMatrix<T>::SolveTriangular(bool lower, bool adjoint, int64_t count, T* x) const {
  const EigenMatrix<T> matrix = FromRows(*this, adjoint);
  EigenMatrix<T> solution = FromRows<T>({x, rows, count});
  if (lower != adjoint) {
    matrix.template triangularView<Eigen::Lower>().solveInPlace(solution);
  } else {
    matrix.template triangularView<Eigen::Upper>().solveInPlace(solution);
  }
  ToRows(solution, x);
}

template <typename T>
bool DenseMatrix<T>::SelfAdjointEigen(T* values, T* vectors) const {
  const Eigen::SelfAdjointEigenSolver<EigenMatrix<T>> solver(
      FromRows(*this), vectors != nullptr ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) return false;
  std::copy_n(solver.eigenvalues().data(), rows, values);
  if (vectors != nullptr) ToRows(solver.eigenvectors(), vectors);
  return true;
}

template <typename T>
void DenseMatrix<T>::Qr(int64_t inner, T* q, T* r) const {
  const Eigen::HouseholderQR<EigenMatrix<T>> factors(FromRows(*this));
  EigenMatrix<T> basis = EigenMatrix<T>::Identity(rows, inner);
  factors.householderQ().applyThisOnTheLeft(basis);
  ToRows(basis, q);
  for (int64_t i = 0; i < inner; ++i) {
    for (int64_t j = 0; j < columns; ++j) *r++ = j >= i ? factors.matrixQR()(i, j) : T(0);
  }
}

// Jacobi's method is slower than divide and conquer on large matrices, but is the more
// accurate, and takes a fraction of the time to compile.
template <typename T>
bool DenseMatrix<T>::Svd(bool full, std::span<T> values, std::span<T> u, std::span<T> v) const {
  if (rows == 0 || columns == 0) {
    if (!u.empty()) ToRows<T>(EigenMatrix<T>::Identity(rows, rows), u.data());
    if (!v.empty()) ToRows<T>(EigenMatrix<T>::Identity(columns, columns), v.data());
    return true;
  }
  const auto is_finite = [](T x) { return std::isfinite(std::abs(x)); };
  if (!std::all_of(data, data + rows * columns, is_finite)) return false;
  const int vectors =
      full ? Eigen::ComputeFullU | Eigen::ComputeFullV : Eigen::ComputeThinU | Eigen::ComputeThinV;
  const Eigen::JacobiSVD<EigenMatrix<T>> solver(FromRows(*this), u.empty() ? 0 : vectors);
  std::copy_n(solver.singularValues().data(), values.size(), values.data());
  if (!u.empty()) {
    ToRows(solver.matrixU(), u.data());
    ToRows(solver.matrixV(), v.data());
  }
  return true;
}

template struct DenseMatrix<double>;
template struct DenseMatrix<std::complex<double>>;

}  // namespace thaw::impl
