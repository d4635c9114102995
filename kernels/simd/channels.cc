#include "kernels/simd/channels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/channels.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "kernels/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {

HWY_INLINE FloatVec LoadCentred(const CentredRows& x, int64_t row_start, int64_t column,
                                int64_t count) {
  return hn::Sub(LoadUpTo(x.rows + row_start + column, count), LoadUpTo(x.centre + column, count));
}

// Several rows share each load and store of the sums.
template <int kRows>
HWY_INLINE void AddRowsToSums(const CentredRows& u, const CentredRows& v, int64_t first_row,
                              int64_t columns, float* sums, float* products) {
  ForEachVector(columns, [&](int64_t column, int64_t count) HWY_ATTR {
    FloatVec sum = hn::Zero(FloatTag());
    FloatVec product = sum;
    THAW_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const int64_t start = (first_row + r) * columns;
      const FloatVec term = LoadCentred(u, start, column, count);
      sum = hn::Add(sum, term);
      product = hn::MulAdd(term, LoadCentred(v, start, column, count), product);
    }
    StoreUpTo(hn::Add(sum, LoadUpTo(sums + column, count)), sums + column, count);
    StoreUpTo(hn::Add(product, LoadUpTo(products + column, count)), products + column, count);
  });
}

// The structs are copies, so that no store can alias them.
[[gnu::flatten]] void AddColumnSumsOnTarget(const CentredRows u, const CentredRows v, int64_t rows,
                                            int64_t columns, float* sums, float* products) {
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4) AddRowsToSums<4>(u, v, row, columns, sums, products);
  for (; row < rows; ++row) AddRowsToSums<1>(u, v, row, columns, sums, products);
}

[[gnu::flatten]] void ScaleColumnsOnTarget(const CentredRows x, const float* factor,
                                           const float* offset, int64_t rows, int64_t columns,
                                           float* result) {
  for (int64_t start = 0; start < rows * columns; start += columns) {
    ForEachVector(columns, [&](int64_t column, int64_t count) HWY_ATTR {
      StoreUpTo(hn::MulAdd(LoadCentred(x, start, column, count), LoadUpTo(factor + column, count),
                           LoadUpTo(offset + column, count)),
                result + start + column, count);
    });
  }
}

[[gnu::flatten]] void ProjectColumnsOnTarget(const CentredRows u, const CentredRows v,
                                             const float* share, const float* factor, int64_t rows,
                                             int64_t columns, float* result) {
  for (int64_t start = 0; start < rows * columns; start += columns) {
    ForEachVector(columns, [&](int64_t column, int64_t count) HWY_ATTR {
      const FloatVec rest =
          hn::NegMulAdd(LoadCentred(v, start, column, count), LoadUpTo(share + column, count),
                        LoadCentred(u, start, column, count));
      StoreUpTo(hn::Mul(rest, LoadUpTo(factor + column, count)), result + start + column, count);
    });
  }
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(AddColumnSumsOnTarget);
HWY_EXPORT(ScaleColumnsOnTarget);
HWY_EXPORT(ProjectColumnsOnTarget);

void AddColumnSums(const CentredRows& u, const CentredRows& v, int64_t rows, int64_t columns,
                   float* sums, float* products) {
  HWY_DYNAMIC_DISPATCH(AddColumnSumsOnTarget)(u, v, rows, columns, sums, products);
}

void ScaleColumns(const CentredRows& x, const float* factor, const float* offset, int64_t rows,
                  int64_t columns, float* result) {
  HWY_DYNAMIC_DISPATCH(ScaleColumnsOnTarget)(x, factor, offset, rows, columns, result);
}

void ProjectColumns(const CentredRows& u, const CentredRows& v, const float* share,
                    const float* factor, int64_t rows, int64_t columns, float* result) {
  HWY_DYNAMIC_DISPATCH(ProjectColumnsOnTarget)(u, v, share, factor, rows, columns, result);
}

}  // namespace thaw::impl
#endif
