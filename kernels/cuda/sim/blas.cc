#include "kernels/cuda/sim/blas.h"

#include <algorithm>
#include <complex>
#include <vector>

#include "kernels/cuda/launch/elements.h"
#include "kernels/cuda/sim/host_gemm.h"
#include "kernels/cuda/sim/stand_in.h"

namespace thaw::impl::gpu::sim {
namespace {

void RequireOfBlas(bool holds, const char* rule, BlasStatus status = BlasStatus::kInvalidValue) {
  if (!holds) throw Refusal{static_cast<int>(status), rule};
}

// A stack of column-major matrices. `rows` and `columns` are those after the operation.
struct BlasStack {
  bool is_plain() const { return operation == BlasOperation::kNone; }
  int64_t stored_rows() const { return is_plain() ? rows : columns; }
  // From the first element of a matrix to its last.
  int64_t span() const {
    return rows * columns == 0 ? 0 : ((is_plain() ? columns : rows) - 1) * leading + stored_rows();
  }
  int64_t total_span(int64_t count) const { return span() == 0 ? 0 : (count - 1) * step + span(); }
  // The product is done in row-major order, on the transposes.
  template <typename T>
  HostMatrix<T> Transposed(const T* first) const {
    return is_plain() ? HostMatrix<T>{first, leading, 1} : HostMatrix<T>{first, 1, leading};
  }

  const void* data;
  BlasOperation operation;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int64_t step;
};

struct BlasProduct {
  BlasStack a;
  BlasStack b;
  BlasStack c;
  int64_t count;
};

template <typename T>
void AddRealOrComplexProduct(int64_t m, int64_t n, int64_t k, HostMatrix<T> a, HostMatrix<T> b,
                             T* c) {
  if constexpr (std::is_floating_point_v<T>) {
    AddProduct(m, n, k, a, b, c, n);
  } else {
    for (int64_t i = 0; i < m * n; ++i) {
      for (int64_t p = 0; p < k; ++p) c[i] += a.at(i / n, p) * b.at(p, i % n);
    }
  }
}

// One matrix as T, in `copy` where it has to be widened or conjugated.
template <typename T, typename Stored>
HostMatrix<T> ReadMatrix(const BlasStack& stack, int64_t index, std::vector<T>& copy) {
  const Stored* first = static_cast<const Stored*>(stack.data) + index * stack.step;
  if constexpr (std::is_floating_point_v<Stored>) {
    return stack.Transposed(first);
  } else {
    copy.resize(stack.span());
    std::transform(first, first + stack.span(), copy.begin(), [&](Stored value) {
      if constexpr (std::is_same_v<T, Stored>) {
        if (stack.operation == BlasOperation::kAdjoint) return std::conj(value);
      }
      return static_cast<T>(value);
    });
    return stack.Transposed<T>(copy.data());
  }
}

template <typename T, typename Stored>
void ComputeProduct(const BlasProduct& product, T alpha, T beta) {
  const auto& [a, b, c, count] = product;
  std::vector<T> a_copy;
  std::vector<T> b_copy;
  std::vector<T> sums;
  for (int64_t index = 0; index < count; ++index) {
    sums.assign(c.rows * c.columns, T());
    AddRealOrComplexProduct(c.columns, c.rows, a.columns, ReadMatrix<T, Stored>(b, index, b_copy),
                            ReadMatrix<T, Stored>(a, index, a_copy), sums.data());
    for (int64_t column = 0; column < c.columns; ++column) {
      Stored* out =
          static_cast<Stored*>(const_cast<void*>(c.data)) + index * c.step + column * c.leading;
      for (int64_t row = 0; row < c.rows; ++row) {
        const T scaled = alpha * sums[column * c.rows + row];
        out[row] = Stored(beta == T() ? scaled : scaled + beta * static_cast<T>(out[row]));
      }
    }
  }
}

template <typename T, typename Stored = T>
void QueueProduct(Stream& stream, const BlasProduct& product, const void* alpha, const void* beta) {
  const auto bytes = [&](const BlasStack& of) {
    return of.total_span(product.count) * sizeof(Stored);
  };
  for (const BlasStack* stack : {&product.a, &product.b, &product.c}) {
    RequireOfBlas(HoldsAligned(stream, stack->data, bytes(*stack), sizeof(Stored)),
                  "a matrix is misaligned, or not in the GPU's memory");
  }
  stream.Enqueue(
      [product, alpha = *static_cast<const T*>(alpha), beta = *static_cast<const T*>(beta)] {
        ComputeProduct<T, Stored>(product, alpha, beta);
      });
}

void CheckSizes(const BlasProduct& product) {
  const auto& [a, b, c, count] = product;
  RequireOfBlas(std::min({c.rows, c.columns, a.columns, count}) >= 0, "a size is negative");
  for (const BlasStack* stack : {&a, &b, &c}) {
    RequireOfBlas(stack->leading >= std::max<int64_t>(stack->stored_rows(), 1),
                  "a leading dimension is too small");
    RequireOfBlas(stack->step >= 0, "a stride is negative");
  }
  RequireOfBlas(count <= 1 || c.step >= c.span() ||
                    (c.step >= c.rows && (count - 1) * c.step + c.rows <= c.leading),
                "the results overlap");
  RequireOfBlas(c.data != a.data && c.data != b.data, "the result is also an operand");
}

void GemmStridedBatched(BlasHandle handle, BlasOperation operation_a, BlasOperation operation_b,
                        int64_t m, int64_t n, int64_t k, const void* alpha, const void* a,
                        BlasType type, int64_t lda, int64_t step_a, const void* b, BlasType b_type,
                        int64_t ldb, int64_t step_b, const void* beta, void* c, BlasType c_type,
                        int64_t ldc, int64_t step_c, int64_t count, BlasCompute compute,
                        BlasAlgorithm /*algorithm*/) {
  using enum BlasType;
  const BlasProduct product = {{a, operation_a, m, k, lda, step_a},
                               {b, operation_b, k, n, ldb, step_b},
                               {c, BlasOperation::kNone, m, n, ldc, step_c},
                               count};
  CheckSizes(product);
  const bool is_double = type == kDouble || type == kComplex128;
  RequireOfBlas(b_type == type && c_type == type && is_double == (compute == BlasCompute::kDouble),
                "the types do not go together", BlasStatus::kNotSupported);
  auto& stream = *reinterpret_cast<Stream*>(handle);
  for (const void* factor : {alpha, beta}) {
    RequireOfBlas(factor != nullptr && !stream.Holds(factor, 1), "a factor is not on the host");
  }
  if (count == 0) return;
  if (type == kFloat) return QueueProduct<float>(stream, product, alpha, beta);
  if (type == kDouble) return QueueProduct<double>(stream, product, alpha, beta);
  if (type == kHalf) return QueueProduct<float, Half>(stream, product, alpha, beta);
  if (type == kBfloat16) return QueueProduct<float, BFloat16>(stream, product, alpha, beta);
  if (type == kComplex64) return QueueProduct<Complex64>(stream, product, alpha, beta);
  QueueProduct<Complex128>(stream, product, alpha, beta);
}

void GemmOnce(BlasHandle handle, BlasOperation operation_a, BlasOperation operation_b, int64_t m,
              int64_t n, int64_t k, const void* alpha, const void* a, BlasType type, int64_t lda,
              const void* b, BlasType b_type, int64_t ldb, const void* beta, void* c,
              BlasType c_type, int64_t ldc, BlasCompute compute, BlasAlgorithm algorithm) {
  GemmStridedBatched(handle, operation_a, operation_b, m, n, k, alpha, a, type, lda, 0, b, b_type,
                     ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}

// cuBLAS gives no reason, but its stand-in can.
const char* BlasStatusName(BlasStatus status) {
  thread_local std::string name;
  name = status == BlasStatus::kAllocationFailed ? "CUBLAS_STATUS_ALLOC_FAILED"
         : status == BlasStatus::kInvalidValue   ? "CUBLAS_STATUS_INVALID_VALUE"
         : status == BlasStatus::kNotSupported   ? "CUBLAS_STATUS_NOT_SUPPORTED"
                                                 : "CUBLAS_STATUS_EXECUTION_FAILED";
  name += " (" + LastRefusal() + ")";
  return name.c_str();
}

}  // namespace

const BlasApi& BlasStandIn() {
  static const BlasApi kApi = [] {
    BlasApi api = {.GetStatusName = BlasStatusName};
    Install<GemmOnce>(api.GemmEx_64, [] { return "cublasGemmEx_64"; });
    Install<GemmStridedBatched>(api.GemmStridedBatchedEx_64,
                                [] { return "cublasGemmStridedBatchedEx_64"; });
    return api;
  }();
  return kApi;
}

}  // namespace thaw::impl::gpu::sim
