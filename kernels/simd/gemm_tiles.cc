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
constexpr int64_t kPanelWidth = kPanelVectors * kFloatLanes;

// Hides where a pointer came from. The compiler would otherwise work out each address of a tile
// once, for all its uses, and keep them on the stack, which costs more than a shallow tile's sums.
template <typename T>
HWY_INLINE T* Opaque(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

// Calls `body(sum, address)` for each sum, with its place in a matrix.
template <int kRows, int kVectors, typename T, typename Body>
HWY_INLINE void ForEachSum(FloatVec (&sums)[kRows][kVectors], T* matrix, int64_t stride,
                           const Body& body) {
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r, matrix += stride) {
    matrix = Opaque(matrix);
    THAW_UNROLLED
    for (int v = 0; v < kVectors; ++v) body(sums[r][v], matrix + v * kFloatLanes);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void AddToSums(FloatVec (&sums)[kRows][kVectors], const float* from, int64_t stride) {
  ForEachSum(sums, from, stride, [](FloatVec& sum, const float* term) HWY_ATTR {
    sum = hn::Add(sum, hn::LoadU(FloatTag(), term));
  });
}

template <int kRows, int kVectors>
HWY_INLINE void StoreSums(FloatVec (&sums)[kRows][kVectors], float* to, int64_t stride) {
  ForEachSum(sums, to, stride,
             [](FloatVec& sum, float* place) HWY_ATTR { hn::StoreU(sum, FloatTag(), place); });
}

template <int kRows, int kVectors>
HWY_INLINE void ClampSums(FloatVec (&sums)[kRows][kVectors], const Activation& clamp) {
  const FloatVec low = hn::Set(FloatTag(), clamp.low);
  const FloatVec high = hn::Set(FloatTag(), clamp.high);
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    THAW_UNROLLED
    for (int v = 0; v < kVectors; ++v) sums[r][v] = ClampKeepingNan(sums[r][v], low, high);
  }
}

// Only the common case is compiled into every tile; the others go through memory.
template <int kRows, int kVectors>
HWY_INLINE void FinishTile(const Tile& tile, FloatVec (&sums)[kRows][kVectors]) {
  constexpr int64_t kWidth = kVectors * kFloatLanes;
  const Epilogue& epilogue = tile.epilogue;
  const Activation& activation = epilogue.activation;
  if (tile.columns == kWidth && activation.curve == Activation::Curve::kNone) {
    if (tile.accumulate) AddToSums(sums, tile.c, tile.c_stride);
    if (epilogue.bias != nullptr) AddToSums(sums, epilogue.bias, 0);
    if (epilogue.residual != nullptr) AddToSums(sums, epilogue.residual, tile.c_stride);
    if (activation.low != Activation().low || activation.high != Activation().high) {
      ClampSums(sums, activation);
    }
    StoreSums(sums, tile.c, tile.c_stride);
  } else {
    HWY_ALIGN float spilled[kRows * kWidth];
    StoreSums(sums, spilled, kWidth);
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

// Given the choice, the compiler puts some results where their factors were, and moves them back.
template <int kVectors>
HWY_INLINE void AddScaledRowInPlace(float scale, const float* row, FloatVec (&sums)[kVectors]) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const FloatTag d;
  THAW_UNROLLED
  for (int v = 0; v < kVectors; ++v) {
    asm("vfmadd231ps %2, %1, %0"
        : "+v"(sums[v].raw)
        : "v"(hn::Set(d, scale).raw), "v"(hn::LoadU(d, row + v * kFloatLanes).raw));
  }
#else
  AddScaledRow(scale, row, sums);
#endif
}

template <int kRows, int kVectors>
void MultiplyTile(const Tile& tile) {
  FloatVec sums[kRows][kVectors];
  ZeroSums(sums);
  const float* a[kRows];
  const float* c = tile.c;
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r, c += tile.c_stride) {
    a[r] = tile.a_rows[r];
    c = Opaque(c);
    // Where the depth is small, the stores would otherwise wait for their lines.
    THAW_UNROLLED
    for (size_t i = 0; i < kVectors * kFloatLanes; i += kAlignment / sizeof(float)) {
      PrefetchForWriting(c + i);
    }
  }
  const float* b = tile.b;
  const char* prefetch = tile.prefetch;
  const auto fetch_ahead = [&](int64_t steps) HWY_ATTR {
    // A narrow tile has no load to spare.
    if (2 * kVectors > kPanelVectors) __builtin_prefetch(prefetch);
    if (kVectors * sizeof(FloatVec) > 2 * kAlignment) __builtin_prefetch(prefetch + kAlignment);
    prefetch += steps * tile.prefetch_step;
  };
  // The usual tile takes several steps at once. A core that runs two threads, or has AVX2 and
  // decodes four instructions in a cycle, is short of slots for the counting.
  constexpr int64_t kWidth = kVectors * kFloatLanes;
  constexpr int kSteps = 4;
  const bool is_usual = kRows >= kTileRows - 1 && tile.a_step == 1 && tile.b_stride == kWidth &&
                        kSteps * tile.prefetch_step <= std::max<int64_t>(2 * kWidth, kAlignment);
  int64_t run = 0;
  do {
    int64_t at = tile.run_offsets[run];
    int64_t left = tile.run_length;
    for (; is_usual && left >= kSteps; left -= kSteps, at += kSteps, b += kSteps * kWidth) {
      fetch_ahead(kSteps);
      THAW_UNROLLED
      for (int step = 0; step < kSteps; ++step) {
        THAW_UNROLLED
        for (int r = 0; r < kRows; ++r) {
          AddScaledRowInPlace(a[r][at + step], b + step * kWidth, sums[r]);
        }
      }
    }
    for (; left > 0; --left, at += tile.a_step, b += tile.b_stride) {
      fetch_ahead(1);
      THAW_UNROLLED
      for (int r = 0; r < kRows; ++r) AddScaledRow(a[r][at], b, sums[r]);
    }
  } while (++run < tile.runs);
  FinishTile(tile, sums);
}

template <int kVectors>
void MultiplyOneRow(const Tile& tile) {
  constexpr int kStreams = 4;
  FloatVec sums[kStreams][kVectors];
  ZeroSums(sums);
  const float* a = tile.a_rows[0] + tile.run_offsets[0];
  THAW_UNROLLED
  for (int v = 0; v < kVectors; ++v) PrefetchForWriting(tile.c + v * kFloatLanes);
  const int64_t share = tile.run_length / kStreams;
  // Memory is read fastest in streams that lie apart, and a cache in one sweep.
  const int64_t gap = tile.b_is_far ? share : 1;
  const int64_t step = tile.b_is_far ? 1 : kStreams;
  for (int64_t i = 0; i < share * step; i += step) {
    THAW_UNROLLED
    for (int stream = 0; stream < kStreams; ++stream) {
      const int64_t k = stream * gap + i;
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

template <int kRows, int kColumns>
HWY_INLINE void AddProducts(const float* const (&a)[kRows], int64_t at, const float* b,
                            int64_t b_stride, int64_t count, FloatVec (&sums)[kRows][kColumns]) {
  FloatVec columns[kColumns];
  THAW_UNROLLED
  for (int j = 0; j < kColumns; ++j) columns[j] = LoadUpTo(b + j * b_stride, count);
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    const FloatVec row = LoadUpTo(a[r] + at, count);
    THAW_UNROLLED
    for (int j = 0; j < kColumns; ++j) sums[r][j] = hn::MulAdd(row, columns[j], sums[r][j]);
  }
}

// Writes kColumns dot products for each row of `results`, which are a panel wide.
template <int kRows, int kColumns>
HWY_INLINE void DotColumns(const Tile& tile, const float* const (&a)[kRows], const float* b,
                           float* results) {
  FloatVec sums[kRows][kColumns];
  ZeroSums(sums);
  const int64_t rest = tile.run_length % kFloatLanes;
  const int64_t whole = tile.run_length - rest;
  for (int64_t run = 0; run < tile.runs; ++run, b += tile.run_length) {
    const int64_t start = tile.run_offsets[run];
    for (int64_t k = 0; k < whole; k += kFloatLanes) {
      AddProducts(a, start + k, b + k, tile.b_stride, kFloatLanes, sums);
    }
    if (rest > 0) AddProducts(a, start + whole, b + whole, tile.b_stride, rest, sums);
  }
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    THAW_UNROLLED
    for (int j = 0; j < kColumns; ++j) {
      results[r * kPanelWidth + j] = hn::GetLane(hn::SumOfLanes(FloatTag(), sums[r][j]));
    }
  }
}

// An odd number of rows repeats its last, which halves the number of these functions.
template <int kRows>
HWY_NOINLINE void MultiplyEvenRowsByDots(const Tile& tile, int rows) {
  const float* a[kRows];
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r) a[r] = tile.a_rows[std::min(r, rows - 1)];
  HWY_ALIGN float results[kRows * kPanelWidth];
  int64_t j = 0;
  for (; j + kPanelVectors <= tile.columns; j += kPanelVectors) {
    DotColumns<kRows, kPanelVectors>(tile, a, tile.b + j * tile.b_stride, results + j);
  }
  for (; j < tile.columns; ++j)
    DotColumns<kRows, 1>(tile, a, tile.b + j * tile.b_stride, results + j);
  FinishRows(tile.epilogue, tile.accumulate, results, kPanelWidth, tile.c, tile.c_stride, rows,
             tile.columns);
}

template <int kRows>
void MultiplyByDots(const Tile& tile) {
  MultiplyEvenRowsByDots<kRows + kRows % 2>(tile, kRows);
}

template <int... kIndex>
constexpr TileKernels MakeTileKernels(std::integer_sequence<int, kIndex...> /*tiles*/) {
  TileKernels kernels = {.lanes = kFloatLanes, .panel_width = kPanelWidth, .pack = PackPanel};
  ((kernels.multiply[kIndex % kTileRows][kIndex / kTileRows] =
        MultiplyTile<kIndex % kTileRows + 1, kIndex / kTileRows + 1>),
   ...);
  ((kernels.multiply_row[kIndex / kTileRows] = MultiplyOneRow<kIndex / kTileRows + 1>), ...);
  ((kernels.multiply_by_dots[kIndex % kTileRows] = MultiplyByDots<kIndex % kTileRows + 1>), ...);
  return kernels;
}

const TileKernels* TargetTileKernels() {
  static constexpr TileKernels kKernels =
      MakeTileKernels(std::make_integer_sequence<int, kTileRows * kPanelVectors>());
  return &kKernels;
}

void FinishOneRow(const Epilogue& epilogue, const float* sums, float* result, int64_t count) {
  FinishRows(epilogue, /*accumulate=*/false, sums, 0, result, 0, 1, count);
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(TargetTileKernels);
HWY_EXPORT(FinishOneRow);

const TileKernels& BestTileKernels() { return *HWY_DYNAMIC_DISPATCH(TargetTileKernels)(); }

void ApplyEpilogue(const Epilogue& epilogue, const float* sums, float* result, int64_t count) {
  HWY_DYNAMIC_DISPATCH(FinishOneRow)(epilogue, sums, result, count);
}

}  // namespace thaw::impl
#endif
