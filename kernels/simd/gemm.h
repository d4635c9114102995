// Float32 matrix products: C = epilogue(A B).
#ifndef THAW_KERNELS_SIMD_GEMM_H_
#define THAW_KERNELS_SIMD_GEMM_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/tensor.h"
#include "core/thread_pool.h"
#include "kernels/simd/epilogue.h"

namespace thaw::impl {

struct TileKernels;

// Strides are in elements.
struct MatrixView {
  static MatrixView Dense(const float* data, int64_t rows, int64_t columns) {
    return {data, rows, columns, columns, 1};
  }
  MatrixView Transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  MatrixView Block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {data + row * row_stride + column * column_stride, height, width, row_stride,
            column_stride};
  }

  const float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 1;
};

// A matrix whose rows are the windows of a convolution, read in place. The rows start at the
// points of a grid, last axis fastest, and each is made of runs of adjacent elements.
struct PatchMatrix {
  const float* data = nullptr;
  std::array<int64_t, 4> grid = {1, 1, 1, 1};
  std::array<int64_t, 4> grid_strides = {};
  std::span<const int64_t> run_offsets;  // From the start of a row.
  int64_t run_length = 0;
};

// A right-hand side, copied into the order in which products read it. Copies share their memory.
class PackedMatrix {
 public:
  PackedMatrix() = default;
  explicit PackedMatrix(const MatrixView& b, ThreadPool* pool = nullptr);
  // The matrices of a rank-3 tensor, end to end, so that a product with one prefetches the next.
  static std::vector<PackedMatrix> PackEach(const Tensor& stack, ThreadPool& pool);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  Tensor Unpacked() const;

  // For the implementation.
  const float* data() const { return panels_.data<float>(); }
  const float* by_columns() const { return by_columns_.data<float>(); }
  const TileKernels& kernels() const { return *kernels_; }
  bool NextSweepIsBackwards() const;

 private:
  void Pack(const MatrixView& b, Tensor storage, ThreadPool* pool);

  Tensor panels_;
  Tensor by_columns_;  // The transpose, only of a matrix much narrower than a vector.
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  const TileKernels* kernels_ = nullptr;
  mutable bool is_backwards_ = false;
};

// Some adjacent rows of one.
struct PackedRows {
  const PackedMatrix& matrix;
  int64_t first;
  int64_t count;
};

// Where a product goes. It must not overlap A or B.
struct GemmOutput {
  // The part that starts at that element.
  GemmOutput From(int64_t row, int64_t column) const {
    GemmOutput part = *this;
    part.data += row * row_stride + column;
    if (epilogue.bias != nullptr) part.epilogue.bias += column;
    if (epilogue.residual != nullptr) part.epilogue.residual += row * row_stride + column;
    return part;
  }

  float* data = nullptr;
  int64_t row_stride = 0;
  bool accumulate = false;  // Adds the product to what is there, before the epilogue.
  Epilogue epilogue;
};

// A has as many columns as B has rows; any size may be zero. `pool` may be null. Results do
// not depend on the number of threads. Repeated products with one PackedMatrix give each
// thread the same part of it, and sweep that in alternate directions to reuse the cache.
void Gemm(const MatrixView& a, const PackedMatrix& b, const GemmOutput& c, ThreadPool* pool);
void Gemm(const MatrixView& a, const PackedRows& b, const GemmOutput& c, ThreadPool* pool);
void Gemm(const PatchMatrix& a, const PackedMatrix& b, const GemmOutput& c, ThreadPool* pool);
// For a B that is used once: packs it piece by piece, or not at all, whichever is faster.
void Gemm(const MatrixView& a, const MatrixView& b, const GemmOutput& c, ThreadPool* pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_GEMM_H_
