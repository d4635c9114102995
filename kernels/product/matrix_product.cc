#include "kernels/product/matrix_product.h"

#include <algorithm>

#include "core/dispatch.h"
#include "core/widening.h"
#include "kernels/simd/gemm.h"

namespace thaw::impl {
namespace {

MatrixView ViewOf(const ProductOperand& operand, int64_t rows, int64_t columns) {
  const auto* data = static_cast<const float*>(operand.data);
  return operand.transpose ? MatrixView{data, rows, columns, 1, operand.stride}
                           : MatrixView{data, rows, columns, operand.stride, 1};
}

// The operator of std::complex calls a slow function that repairs infinities.
template <typename T>
T PlainProduct(T x, T y) {
  if constexpr (kIsComplex<T>) {
    return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
  } else {
    return x * y;
  }
}

// Both loop orders read B as it lies in memory.
template <typename T>
void MultiplyOneRowOf(const MatrixProduct& product, int64_t row) {
  const int64_t n = product.n;
  const int64_t a_step = product.a.transpose ? product.a.stride : 1;
  const T* a =
      static_cast<const T*>(product.a.data) + row * (product.a.transpose ? 1 : product.a.stride);
  const T* b = static_cast<const T*>(product.b.data);
  T* c = static_cast<T*>(product.c) + row * product.c_stride;
  if (!product.accumulate) std::fill_n(c, n, T());
  if (product.b.transpose) {
    for (int64_t j = 0; j < n; ++j) {
      const T* column = b + j * product.b.stride;
      T sum = T();
      for (int64_t k = 0; k < product.k; ++k) sum += PlainProduct(a[k * a_step], column[k]);
      c[j] += sum;
    }
    return;
  }
  for (int64_t k = 0; k < product.k; ++k) {
    const T scale = a[k * a_step];
    const T* __restrict from = b + k * product.b.stride;
    for (int64_t j = 0; j < n; ++j) c[j] += PlainProduct(scale, from[j]);
  }
}

}  // namespace

void Multiply(DType dtype, const MatrixProduct& product, ThreadPool* pool) {
  if (product.m == 0 || product.n == 0) return;
  if (dtype == DType::kFloat) {
    return Gemm(ViewOf(product.a, product.m, product.k), ViewOf(product.b, product.k, product.n),
                {static_cast<float*>(product.c), product.c_stride, product.accumulate}, pool);
  }
  void (*multiply_row)(const MatrixProduct&, int64_t) = nullptr;
  const Status found = Dispatch<kComputeTypes - DType::kFloat>(
      dtype, [&]<typename T>() { multiply_row = MultiplyOneRowOf<T>; });
  if (!found.ok()) throw StatusError(found);
  const auto multiply_rows = [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) multiply_row(product, row);
  };
  if (pool == nullptr) return multiply_rows(0, product.m);
  pool->ParallelFor(product.m, static_cast<double>(product.k) * product.n, multiply_rows);
}

}  // namespace thaw::impl
