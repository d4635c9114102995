#include "kernels/simd/depthwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/depthwise.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "kernels/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {

// Computes `count` channels, one vector at most, of kPixels pixels, which share each load of a tap.
template <int kPixels>
HWY_INLINE void ConvolveVector(const DepthwiseStrip& strip, const float* input, float* output,
                               int64_t channel, int64_t count) {
  const FloatTag d;
  const FloatVec bias = strip.bias == nullptr ? hn::Zero(d) : LoadUpTo(strip.bias + channel, count);
  FloatVec sums[kPixels];
  THAW_UNROLLED
  for (int p = 0; p < kPixels; ++p) sums[p] = bias;
  for (int64_t y = 0; y < strip.tap_rows; ++y) {
    const float* from = input + y * strip.tap_row_stride + channel;
    const float* filter = strip.filter + y * strip.filter_row_stride + channel;
    for (int64_t x = 0; x < strip.tap_columns; ++x) {
      const FloatVec weight = LoadUpTo(filter + x * strip.channels, count);
      THAW_UNROLLED
      for (int p = 0; p < kPixels; ++p) {
        const float* tap = from + x * strip.tap_column_stride + p * strip.pixel_stride;
        sums[p] = hn::MulAdd(weight, LoadUpTo(tap, count), sums[p]);
      }
    }
  }
  THAW_UNROLLED
  for (int p = 0; p < kPixels; ++p) {
    StoreUpTo(ClampKeepingNan(sums[p], hn::Set(d, strip.low), hn::Set(d, strip.high)),
              output + p * strip.channels + channel, count);
  }
}

template <int kPixels>
HWY_NOINLINE void ConvolvePixels(const DepthwiseStrip& shared, int64_t first) {
  const DepthwiseStrip strip = shared;  // A copy that no store can alias.
  const float* input = strip.input + first * strip.pixel_stride;
  float* output = strip.output + first * strip.channels;
  int64_t channel = 0;
  for (; channel + kFloatLanes <= strip.channels; channel += kFloatLanes) {
    ConvolveVector<kPixels>(strip, input, output, channel, kFloatLanes);
  }
  if (const int64_t rest = strip.channels % kFloatLanes; rest > 0) {
    ConvolveVector<kPixels>(strip, input, output, channel, rest);
  }
}

void ConvolveWholeStrip(const DepthwiseStrip& strip) {
  int64_t done = 0;
  for (; done + 6 <= strip.pixels; done += 6) ConvolvePixels<6>(strip, done);
  for (; done + 2 <= strip.pixels; done += 2) ConvolvePixels<2>(strip, done);
  if (done < strip.pixels) ConvolvePixels<1>(strip, done);
}

// Slides along the rows for one vector of channels. The filter stays in registers, and each
// input is loaded once, and added to the sums of all the outputs that it belongs to.
template <int kStride, int kRows>
HWY_INLINE void SlideVector(const DepthwiseRows& job, int64_t channel, int64_t count) {
  constexpr int kInputRows = (kRows - 1) * kStride + 3;
  const FloatTag d;
  const FloatVec bias = job.bias == nullptr ? hn::Zero(d) : LoadUpTo(job.bias + channel, count);
  FloatVec filter[9];
  THAW_UNROLLED
  for (int tap = 0; tap < 9; ++tap) {
    filter[tap] = LoadUpTo(job.filter + tap * job.channels + channel, count);
  }
  FloatVec column[kInputRows];
  int64_t x = -job.pad_before;
  const auto load_next = [&]() HWY_ATTR {
    const bool is_inside = static_cast<uint64_t>(x) < static_cast<uint64_t>(job.input_width);
    const int64_t at = x++ * job.channels + channel;
    THAW_UNROLLED
    for (int y = 0; y < kInputRows; ++y) {
      column[y] = is_inside ? LoadUpTo(job.inputs[y] + at, count) : hn::Zero(d);
    }
  };
  const auto plus_taps = [&](FloatVec sum, int row, int tap_column) HWY_ATTR {
    THAW_UNROLLED
    for (int y = 0; y < 3; ++y) {
      sum = hn::MulAdd(column[row * kStride + y], filter[3 * y + tap_column], sum);
    }
    return sum;
  };

  // Outputs that have had one column of taps, and two.
  FloatVec once[kRows];
  FloatVec twice[kRows];
  const auto advance = [&]() HWY_ATTR {
    THAW_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      twice[r] = plus_taps(once[r], r, 1);
      once[r] = plus_taps(bias, r, 0);
    }
  };
  THAW_UNROLLED
  for (int r = 0; r < kRows; ++r) once[r] = bias;
  load_next();
  for (int64_t out = 0; out < job.output_width; ++out) {
    if (kStride == 2 || out == 0) {
      advance();
      load_next();
    }
    advance();
    load_next();
    THAW_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      StoreUpTo(
          ClampKeepingNan(plus_taps(twice[r], r, 2), hn::Set(d, job.low), hn::Set(d, job.high)),
          job.output + (r * job.output_width + out) * job.channels + channel, count);
    }
  }
}

template <int kStride, int kRows>
[[gnu::flatten]] HWY_NOINLINE void SlideRows(const DepthwiseRows& shared) {
  const DepthwiseRows job = shared;  // A copy that no store can alias.
  int64_t channel = 0;
  for (; channel + kFloatLanes <= job.channels; channel += kFloatLanes) {
    SlideVector<kStride, kRows>(job, channel, kFloatLanes);
  }
  if (const int64_t rest = job.channels % kFloatLanes; rest > 0) {
    SlideVector<kStride, kRows>(job, channel, rest);
  }
}

void ConvolveWholeRows(const DepthwiseRows& job) {
  if (job.stride == 1) return job.rows == 1 ? SlideRows<1, 1>(job) : SlideRows<1, 2>(job);
  return job.rows == 1 ? SlideRows<2, 1>(job) : SlideRows<2, 2>(job);
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(ConvolveWholeStrip);
HWY_EXPORT(ConvolveWholeRows);

void ConvolveStrip(const DepthwiseStrip& strip) { HWY_DYNAMIC_DISPATCH(ConvolveWholeStrip)(strip); }

void ConvolveRows(const DepthwiseRows& rows) { HWY_DYNAMIC_DISPATCH(ConvolveWholeRows)(rows); }

}  // namespace thaw::impl
#endif
