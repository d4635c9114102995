#include "kernels/simd/pooling.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/pooling.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "kernels/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {

using PoolTag = hn::ScalableTag<float>;
using PoolVector = hn::Vec<PoolTag>;

template <PoolKind kKind>
HWY_INLINE PoolVector PoolWith(PoolVector so_far, PoolVector v) {
  if constexpr (kKind == PoolKind::kMax) {
    return hn::IfThenElse(hn::Or(hn::Lt(so_far, v), hn::IsNaN(v)), v, so_far);
  } else {
    return hn::Add(so_far, v);
  }
}

// Pools `count` channels of one window: kVectors whole vectors, or a part of one where that is 0.
template <PoolKind kKind, int kVectors>
HWY_INLINE void PoolChannels(const PoolBand& band, const float* corner, int64_t columns,
                             size_t count, float* output) {
  constexpr int kSums = std::max(kVectors, 1);
  constexpr float kStart = kKind == PoolKind::kMax ? -std::numeric_limits<float>::infinity() : 0;
  const PoolTag d;
  PoolVector pooled[kSums];
  for (PoolVector& v : pooled) v = hn::Set(d, kStart);
  for (int64_t plane = 0; plane < band.planes; ++plane) {
    for (int64_t row = 0; row < band.rows; ++row) {
      const float* pixel = corner + plane * band.plane_stride + row * band.width * band.channels;
      for (int64_t column = 0; column < columns; ++column, pixel += band.channels) {
#pragma GCC unroll 4
        for (int i = 0; i < kSums; ++i) {
          pooled[i] =
              PoolWith<kKind>(pooled[i], kVectors == 0 ? LoadPartial(d, pixel, count)
                                                       : hn::LoadU(d, pixel + i * hn::Lanes(d)));
        }
      }
    }
  }
  const auto pixels = hn::Set(d, static_cast<float>(band.planes * band.rows * columns));
#pragma GCC unroll 4
  for (int i = 0; i < kSums; ++i) {
    const auto result = kKind == PoolKind::kMax ? pooled[i] : hn::Div(pooled[i], pixels);
    if constexpr (kVectors == 0) {
      StorePartial(result, d, output, count);
    } else {
      hn::StoreU(result, d, output + i * hn::Lanes(d));
    }
  }
}

template <PoolKind kKind>
void PoolWindows(const PoolBand band, float* output) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(PoolTag()));
  for (int64_t window = 0; window < band.windows; ++window, output += band.channels) {
    const int64_t start = window * band.stride - band.pad_before;
    const int64_t first = std::max<int64_t>(start, 0);
    const int64_t columns = std::min(start + band.window_size, band.width) - first;
    const float* corner = band.data + first * band.channels;
    int64_t c = 0;
    // Four chains at once hide the latency of each step.
    for (; c + 4 * lanes <= band.channels; c += 4 * lanes) {
      PoolChannels<kKind, 4>(band, corner + c, columns, 4 * lanes, output + c);
    }
    for (; c + lanes <= band.channels; c += lanes) {
      PoolChannels<kKind, 1>(band, corner + c, columns, lanes, output + c);
    }
    if (c < band.channels) {
      PoolChannels<kKind, 0>(band, corner + c, columns, band.channels - c, output + c);
    }
  }
}

template <bool kWhole>
HWY_INLINE void AddVectorAtMaxima(const float* input, std::span<const int64_t> offsets,
                                  const float* gradient, size_t count, float* sums) {
  const PoolTag d;
  const hn::RebindToSigned<PoolTag> taps;
  const auto load = [&](const float* from) HWY_ATTR {
    return kWhole ? hn::LoadU(d, from) : LoadPartial(d, from, count);
  };
  PoolVector best = load(input + offsets[0]);
  auto best_tap = hn::Zero(taps);
  for (size_t tap = 1; tap < offsets.size(); ++tap) {
    const PoolVector v = load(input + offsets[tap]);
    const auto is_better = hn::Lt(best, v);
    best = hn::IfThenElse(is_better, v, best);
    best_tap = hn::IfThenElse(hn::RebindMask(taps, is_better), hn::Set(taps, tap), best_tap);
  }
  for (size_t tap = 0; tap < offsets.size(); ++tap) {
    const auto is_best = hn::RebindMask(d, hn::Eq(best_tap, hn::Set(taps, tap)));
    float* sum = sums + offsets[tap];
    const PoolVector total = hn::Add(load(sum), hn::IfThenElseZero(is_best, load(gradient)));
    if constexpr (kWhole) {
      hn::StoreU(total, d, sum);
    } else {
      StorePartial(total, d, sum, count);
    }
  }
}

}  // namespace

void AddAtMaximaOnTarget(const float* input, std::span<const int64_t> offsets,
                         const float* gradient, int64_t channels, float* sums) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(PoolTag()));
  int64_t c = 0;
  for (; c + lanes <= channels; c += lanes) {
    AddVectorAtMaxima<true>(input + c, offsets, gradient + c, lanes, sums + c);
  }
  if (c < channels)
    AddVectorAtMaxima<false>(input + c, offsets, gradient + c, channels - c, sums + c);
}

void PoolRowOnTarget(PoolKind kind, const PoolBand& band, float* output) {
  if (kind == PoolKind::kMax) {
    PoolWindows<PoolKind::kMax>(band, output);
  } else {
    PoolWindows<PoolKind::kAverage>(band, output);
  }
}

}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(AddAtMaximaOnTarget);
HWY_EXPORT(PoolRowOnTarget);

void AddAtMaxima(const float* input, std::span<const int64_t> offsets, const float* gradient,
                 int64_t channels, float* sums) {
  HWY_DYNAMIC_DISPATCH(AddAtMaximaOnTarget)(input, offsets, gradient, channels, sums);
}

void PoolRow(PoolKind kind, const PoolBand& band, float* output) {
  HWY_DYNAMIC_DISPATCH(PoolRowOnTarget)(kind, band, output);
}

}  // namespace thaw::impl
#endif
