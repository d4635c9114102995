#include "kernels/simd/gemm_tiles.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/gemm_tiles.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "kernels/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {

constexpr int kPanelVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <int kRows, int kVectors>
HWY_INLINE void AddToSums(FloatVec (&sums)[kRows][kVectors], const float* from, int64_t stride) {
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    THAW_UNROLLED
    for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = hn::Add(sums[r][v], hn::LoadU(FloatTag(), from + r * stride + v * kFloatLanes));
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void StoreSums(FloatVec (&sums)[kRows][kVectors], const Activation& clamp, float* to,
                          int64_t stride) {
  const FloatTag d;
  const FloatVec low = hn::Set(d, clamp.low);
  const FloatVec high = hn::Set(d, clamp.high);
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    THAW_UNROLLED
    for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(ClampKeepingNan(sums[r][v], low, high), d, to + r * stride + v * kFloatLanes);
    }
  }
}

// Only the common case is compiled into every tile; the others go through memory.
template <int kRows, int kVectors>
HWY_INLINE void FinishTile(const Tile& tile, FloatVec (&sums)[kRows][kVectors]) {
  constexpr int64_t kWidth = kVectors * kFloatLanes;
  const Epilogue& epilogue = tile.epilogue;
  if (tile.columns == kWidth && epilogue.activation.curve == Activation::Curve::kNone) {
    if (tile.accumulate) AddToSums(sums, tile.c, tile.c_stride);
    if (epilogue.bias != nullptr) AddToSums(sums, epilogue.bias, 0);
    if (epilogue.residual != nullptr) AddToSums(sums, epilogue.residual, tile.c_stride);
    StoreSums(sums, epilogue.activation, tile.c, tile.c_stride);
  } else {
    HWY_ALIGN float spilled[kRows * kWidth];
    StoreSums(sums, Activation(), spilled, kWidth);
    FinishRows(epilogue, tile.accumulate, spilled, kWidth, tile.c, tile.c_stride, kRows,
               tile.columns);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void ZeroSums(FloatVec (&sums)[kRows][kVectors]) {
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    THAW_UNROLLED
    for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(FloatTag());
  }
}

template <int kVectors>
HWY_INLINE void AddScaledRow(float scale, const float* row, FloatVec (&sums)[kVectors]) {
  const FloatTag d;
  THAW_UNROLLED
  for (int v = 0; v < kVectors; ++v) {
    sums[v] = hn::MulAdd(hn::Set(d, scale), hn::LoadU(d, row + v * kFloatLanes), sums[v]);
  }
}

template <int kRows, int kVectors>
void MultiplyTile(const Tile& tile) {
  constexpr int kToSecondLevel = 2;
  FloatVec sums[kRows][kVectors];
  ZeroSums(sums);
  const float* a[kRows];
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r) a[r] = tile.a_rows[r];
  const float* b = tile.b;
  const char* prefetch = tile.prefetch;
  int64_t run = 0;
  do {
    int64_t at = tile.run_offsets[run];
    int64_t left = tile.run_length;
    do {
      __builtin_prefetch(prefetch, 0, kToSecondLevel);
      if (kVectors * sizeof(FloatVec) > 2 * kAlignment) {
        __builtin_prefetch(prefetch + kAlignment, 0, kToSecondLevel);
      }
      THAW_UNROLLED
      for (int r = 0; r < kRows; ++r) AddScaledRow(a[r][at], b, sums[r]);
      at += tile.a_step;
      b += tile.b_stride;
      prefetch += tile.prefetch_step;
    } while (--left > 0);
  } while (++run < tile.runs);
  FinishTile(tile, sums);
}

template <int kVectors>
void MultiplyOneRow(const Tile& tile) {
  constexpr int kStreams = 4;
  FloatVec sums[kStreams][kVectors];
  ZeroSums(sums);
  const float* a = tile.a_rows[0] + tile.run_offsets[0];
  const int64_t share = tile.run_length / kStreams;
  for (int64_t i = 0; i < share; ++i) {
    THAW_UNROLLED
    for (int stream = 0; stream < kStreams; ++stream) {
      const int64_t k = stream * share + i;
      AddScaledRow(a[k * tile.a_step], tile.b + k * tile.b_stride, sums[stream]);
    }
  }
  for (int64_t k = kStreams * share; k < tile.run_length; ++k) {
    AddScaledRow(a[k * tile.a_step], tile.b + k * tile.b_stride, sums[0]);
  }
  FloatVec total[1][kVectors];
  THAW_UNROLLED
  for (int v = 0; v < kVectors; ++v) {
    total[0][v] = hn::Add(hn::Add(sums[0][v], sums[1][v]), hn::Add(sums[2][v], sums[3][v]));
  }
  FinishTile(tile, total);
}

HWY_INLINE void TransposeFourByFour(const float* from, int64_t from_stride, float* to,
                                    int64_t to_stride) {
  const hn::FixedTag<float, 4> d;
  THAW_UNROLLED
  for (int half = 0; half < 2; ++half) {
    const auto pairs = [&](int row) HWY_ATTR {
      const auto upper = hn::LoadU(d, from + row * from_stride);
      const auto lower = hn::LoadU(d, from + (row + 2) * from_stride);
      return half == 0 ? hn::InterleaveLower(d, upper, lower)
                       : hn::InterleaveUpper(d, upper, lower);
    };
    const auto even = pairs(0);
    const auto odd = pairs(1);
    hn::StoreU(hn::InterleaveLower(d, even, odd), d, to + 2 * half * to_stride);
    hn::StoreU(hn::InterleaveUpper(d, even, odd), d, to + (2 * half + 1) * to_stride);
  }
}

void PackPanel(const MatrixView& view, float* panel) {
  const MatrixView b = view;  // A copy that no store can alias.
  const int64_t width = hwy::RoundUpTo(b.columns, kFloatLanes);
  if (b.column_stride == 1) {
    for (int64_t k = 0; k < b.rows; ++k) {
      for (int64_t j = 0; j < b.columns; j += kFloatLanes) {
        hn::StoreU(LoadUpTo(b.data + k * b.row_stride + j, b.columns - j), FloatTag(),
                   panel + k * width + j);
      }
    }
    return;
  }
  constexpr int64_t kBand = 16;  // Uses up each cache line of a transposed B at once.
  for (int64_t first = 0; first < b.rows; first += kBand) {
    const int64_t last = std::min(b.rows, first + kBand);
    int64_t done = 0;
    for (; b.row_stride == 1 && last - first == kBand && done + 4 <= b.columns; done += 4) {
      for (int64_t k = first; k < last; k += 4) {
        TransposeFourByFour(b.data + done * b.column_stride + k, b.column_stride,
                            panel + k * width + done, width);
      }
    }
    for (int64_t k = first; k < last; ++k) {
      for (int64_t j = done; j < width; ++j) {
        panel[k * width + j] = j < b.columns ? b.data[k * b.row_stride + j * b.column_stride] : 0;
      }
    }
  }
}

HWY_INLINE float DotProduct(const float* x, const float* y, int64_t count) {
  const FloatTag d;
  FloatVec sums[1][4];
  ZeroSums(sums);
  FloatVec(&sum)[4] = sums[0];
  int64_t i = 0;
  for (; i + 4 * kFloatLanes <= count; i += 4 * kFloatLanes) {
    THAW_UNROLLED
    for (int v = 0; v < 4; ++v) {
      const int64_t at = i + v * kFloatLanes;
      sum[v] = hn::MulAdd(hn::LoadU(d, x + at), hn::LoadU(d, y + at), sum[v]);
    }
  }
  for (; i < count; i += kFloatLanes) {
    sum[0] = hn::MulAdd(LoadUpTo(x + i, count - i), LoadUpTo(y + i, count - i), sum[0]);
  }
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(sum[0], sum[1]), hn::Add(sum[2], sum[3]))));
}

void DotRows(const MatrixView& a, const MatrixView& b, const GemmOutput& c) {
  // Sixteen rows of B stay in cache while the rows of A pass.
  constexpr int64_t kBlock = 16;
  float sums[kBlock * kBlock];
  for (int64_t row = 0; row < a.rows; row += kBlock) {
    for (int64_t column = 0; column < b.rows; column += kBlock) {
      const int64_t rows = std::min(kBlock, a.rows - row);
      const int64_t columns = std::min(kBlock, b.rows - column);
      for (int64_t j = 0; j < columns; ++j) {
        for (int64_t i = 0; i < rows; ++i) {
          sums[i * kBlock + j] = DotProduct(a.data + (row + i) * a.row_stride,
                                            b.data + (column + j) * b.row_stride, a.columns);
        }
      }
      const GemmOutput block = c.From(row, column);
      FinishRows(block.epilogue, c.accumulate, sums, kBlock, block.data, c.row_stride, rows,
                 columns);
    }
  }
}

template <int... kIndex>
constexpr TileKernels MakeTileKernels(std::integer_sequence<int, kIndex...> /*tiles*/) {
  TileKernels kernels = {.lanes = kFloatLanes,
                         .panel_width = kPanelVectors * kFloatLanes,
                         .pack = PackPanel,
                         .dot_rows = DotRows};
  ((kernels.multiply[kIndex % kTileRows][kIndex / kTileRows] =
        MultiplyTile<kIndex % kTileRows + 1, kIndex / kTileRows + 1>),
   ...);
  ((kernels.multiply_row[kIndex / kTileRows] = MultiplyOneRow<kIndex / kTileRows + 1>), ...);
  return kernels;
}

const TileKernels* TargetTileKernels() {
  static constexpr TileKernels kKernels =
      MakeTileKernels(std::make_integer_sequence<int, kTileRows * kPanelVectors>());
  return &kKernels;
}

void FinishInPlace(const Epilogue& epilogue, float* data, int64_t rows, int64_t columns) {
  FinishRows(epilogue, /*accumulate=*/false, data, columns, data, columns, rows, columns);
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(TargetTileKernels);
HWY_EXPORT(FinishInPlace);

const TileKernels& BestTileKernels() { return *HWY_DYNAMIC_DISPATCH(TargetTileKernels)(); }

void ApplyEpilogue(const Epilogue& epilogue, float* data, int64_t rows, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(FinishInPlace)(epilogue, data, rows, columns);
}

}  // namespace thaw::impl
#endif
