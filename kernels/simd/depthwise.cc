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

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(ConvolveWholeStrip);

void ConvolveStrip(const DepthwiseStrip& strip) { HWY_DYNAMIC_DISPATCH(ConvolveWholeStrip)(strip); }

}  // namespace thaw::impl
#endif
