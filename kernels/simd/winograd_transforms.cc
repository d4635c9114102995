#include "kernels/simd/winograd_transforms.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/winograd_transforms.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "kernels/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {

HWY_INLINE FloatVec PlusTimes(FloatVec x, float factor, FloatVec y) {
  return hn::MulAdd(hn::Set(FloatTag(), factor), y, x);
}

HWY_INLINE void TransformInputs(const FloatVec (&x)[4], FloatVec (&y)[4]) {
  y[0] = hn::Sub(x[2], x[0]);
  y[1] = hn::Add(x[2], x[1]);
  y[2] = hn::Sub(x[2], x[1]);
  y[3] = hn::Sub(x[3], x[1]);
}

HWY_INLINE void TransformInputs(const FloatVec (&x)[6], FloatVec (&y)[6]) {
  constexpr float kNear2 = kNearPoint * kNearPoint;
  constexpr float kFar2 = kFarPoint * kFarPoint;
  const FloatVec near_even = PlusTimes(x[4], -kFar2, x[2]);
  const FloatVec near_odd = PlusTimes(x[3], -kFar2, x[1]);
  const FloatVec far_even = PlusTimes(x[4], -kNear2, x[2]);
  const FloatVec far_odd = PlusTimes(x[3], -kNear2, x[1]);
  y[0] = PlusTimes(near_even, -kNear2, PlusTimes(x[2], -kFar2, x[0]));
  y[1] = PlusTimes(near_even, kNearPoint, near_odd);
  y[2] = PlusTimes(near_even, -kNearPoint, near_odd);
  y[3] = PlusTimes(far_even, kFarPoint, far_odd);
  y[4] = PlusTimes(far_even, -kFarPoint, far_odd);
  y[5] = PlusTimes(PlusTimes(x[5], -kFar2, x[3]), -kNear2, near_odd);
}

HWY_INLINE void TransformProducts(const FloatVec (&x)[4], FloatVec (&y)[2]) {
  y[0] = hn::Add(hn::Add(x[1], x[2]), x[0]);
  y[1] = hn::Add(hn::Sub(x[1], x[2]), x[3]);
}

HWY_INLINE void TransformProducts(const FloatVec (&x)[6], FloatVec (&y)[4]) {
  constexpr float kNear2 = kNearPoint * kNearPoint;
  constexpr float kFar2 = kFarPoint * kFarPoint;
  const FloatTag d;
  const FloatVec near_even = hn::Add(x[1], x[2]);
  const FloatVec near_odd = hn::Sub(x[1], x[2]);
  const FloatVec far_even = hn::Add(x[3], x[4]);
  const FloatVec far_odd = hn::Sub(x[3], x[4]);
  y[0] = hn::Add(hn::Add(near_even, far_even), x[0]);
  y[1] = PlusTimes(hn::Mul(hn::Set(d, kNearPoint), near_odd), kFarPoint, far_odd);
  y[2] = PlusTimes(hn::Mul(hn::Set(d, kNear2), near_even), kFar2, far_even);
  y[3] = PlusTimes(PlusTimes(x[5], kNear2 * kNearPoint, near_odd), kFar2 * kFarPoint, far_odd);
}

// Each transform works down the columns, and then along the rows.
template <int kSize>
void TransformInput(const float* const* pixels, int64_t channels, float* to, int64_t stride) {
  constexpr int kSpan = kSize + 2;
  for (int64_t channel = 0; channel < channels; channel += kFloatLanes) {
    FloatVec columns[kSpan][kSpan];
    FloatVec line[kSpan];
    for (int x = 0; x < kSpan; ++x) {
      THAW_UNROLLED
      for (int y = 0; y < kSpan; ++y) {
        const float* from = pixels[y * kSpan + x] + channel;
        line[y] = LoadUpTo(from, channels - channel);
        __builtin_prefetch(from + kSize * channels);  // For the next tile.
      }
      TransformInputs(line, columns[x]);
    }
    for (int y = 0; y < kSpan; ++y) {
      THAW_UNROLLED
      for (int x = 0; x < kSpan; ++x) line[x] = columns[x][y];
      FloatVec row[kSpan];
      TransformInputs(line, row);
      THAW_UNROLLED
      for (int x = 0; x < kSpan; ++x) {
        StoreUpTo(row[x], to + (y * kSpan + x) * stride + channel, channels - channel);
      }
    }
  }
}

template <int kSize>
bool TransformOutput(const float* products, int64_t stride, const OutputTile& shared) {
  constexpr int kSpan = kSize + 2;
  const FloatTag d;
  const OutputTile tile = shared;  // A copy that no store can alias.
  const Epilogue& epilogue = tile.first_pixel.epilogue;
  const FloatVec low = hn::Set(d, epilogue.activation.low);
  const FloatVec high = hn::Set(d, epilogue.activation.high);
  FloatVec zero_or_nan = hn::Zero(d);
  for (int64_t channel = 0; channel < tile.channels; channel += kFloatLanes) {
    const int64_t left = tile.channels - channel;
    FloatVec columns[kSpan][kSize];
    FloatVec line[kSpan];
    for (int x = 0; x < kSpan; ++x) {
      THAW_UNROLLED
      for (int y = 0; y < kSpan; ++y) {
        line[y] = LoadUpTo(products + (y * kSpan + x) * stride + channel, left);
      }
      TransformProducts(line, columns[x]);
    }
    const FloatVec bias =
        epilogue.bias == nullptr ? hn::Zero(d) : LoadUpTo(epilogue.bias + channel, left);
    for (int64_t y = 0; y < tile.rows; ++y) {
      THAW_UNROLLED
      for (int x = 0; x < kSpan; ++x) line[x] = columns[x][y];
      FloatVec row[kSize];
      TransformProducts(line, row);
      THAW_UNROLLED
      for (int x = 0; x < kSize; ++x) {
        if (x == tile.columns) break;
        const int64_t at = (y * tile.image_width + x) * tile.channels + channel;
        __builtin_prefetch(tile.first_pixel.data + at + kSize * tile.channels);
        zero_or_nan = hn::Or(zero_or_nan, hn::Sub(row[x], row[x]));
        FloatVec v = hn::Add(row[x], bias);
        if (epilogue.residual != nullptr) v = hn::Add(v, LoadUpTo(epilogue.residual + at, left));
        StoreUpTo(ClampKeepingNan(v, low, high), tile.first_pixel.data + at, left);
      }
    }
  }
  return hn::AllTrue(d, hn::Eq(zero_or_nan, hn::Zero(d)));
}

void TransformInputOfSize(int size, const float* const* pixels, int64_t channels, float* to,
                          int64_t stride) {
  (size == 2 ? TransformInput<2> : TransformInput<4>)(pixels, channels, to, stride);
}

bool TransformOutputOfSize(int size, const float* products, int64_t stride,
                           const OutputTile& tile) {
  return (size == 2 ? TransformOutput<2> : TransformOutput<4>)(products, stride, tile);
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(TransformInputOfSize);
HWY_EXPORT(TransformOutputOfSize);

std::vector<float> WinogradFilterTransform(int size) {
  const std::vector<double> points =
      size == 2 ? std::vector<double>{0, 1, -1}
                : std::vector<double>{0, kNearPoint, -kNearPoint, kFarPoint, -kFarPoint};
  // Evaluates the filter at each point, over the denominator of its Lagrange polynomial.
  std::vector<std::array<double, 3>> rows;
  for (const double point : points) {
    double denominator = 1;
    for (const double other : points) denominator *= other == point ? 1 : point - other;
    rows.push_back({1 / denominator, point / denominator, point * point / denominator});
  }
  rows.push_back({0, 0, 1});  // At infinity.
  std::vector<float> matrix;
  for (const auto& down : rows) {
    for (const auto& along : rows) {
      for (int tap = 0; tap < 9; ++tap) matrix.push_back(down[tap / 3] * along[tap % 3]);
    }
  }
  return matrix;
}

void TransformInputTile(int size, const float* const* pixels, int64_t channels, float* to,
                        int64_t stride) {
  HWY_DYNAMIC_DISPATCH(TransformInputOfSize)(size, pixels, channels, to, stride);
}

bool TransformOutputTile(int size, const float* products, int64_t stride, const OutputTile& tile) {
  return HWY_DYNAMIC_DISPATCH(TransformOutputOfSize)(size, products, stride, tile);
}

}  // namespace thaw::impl
#endif
