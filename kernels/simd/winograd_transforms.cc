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

HWY_INLINE void TransformGradients(const FloatVec (&x)[4], FloatVec (&y)[6]) {
  constexpr float kNear2 = kNearPoint * kNearPoint;
  constexpr float kFar2 = kFarPoint * kFarPoint;
  const FloatVec near_even = PlusTimes(x[0], kNear2, x[2]);
  const FloatVec near_odd = PlusTimes(x[1], kNear2, x[3]);
  const FloatVec far_even = PlusTimes(x[0], kFar2, x[2]);
  const FloatVec far_odd = PlusTimes(x[1], kFar2, x[3]);
  y[0] = x[0];
  y[1] = PlusTimes(near_even, kNearPoint, near_odd);
  y[2] = PlusTimes(near_even, -kNearPoint, near_odd);
  y[3] = PlusTimes(far_even, kFarPoint, far_odd);
  y[4] = PlusTimes(far_even, -kFarPoint, far_odd);
  y[5] = x[3];
}

// From kSide x kSide pixels to kSpan x kSpan. Works down the columns, and then along the rows.
template <int kSide, int kSpan, void (*kTransform)(const FloatVec (&)[kSide], FloatVec (&)[kSpan])>
[[gnu::flatten]] void TransformSquare(const float* const* pixels, int64_t channels, float* to,
                                      int64_t stride) {
  ForEachVector(channels, [&](int64_t channel, int64_t count) HWY_ATTR {
    FloatVec columns[kSide][kSpan];
    FloatVec line[kSide];
    for (int x = 0; x < kSide; ++x) {
      THAW_UNROLLED
      for (int y = 0; y < kSide; ++y) {
        const float* from = pixels[y * kSide + x] + channel;
        line[y] = LoadUpTo(from, count);
        __builtin_prefetch(from + (kSpan - 2) * channels);  // For the next tile.
      }
      kTransform(line, columns[x]);
    }
    for (int y = 0; y < kSpan; ++y) {
      THAW_UNROLLED
      for (int x = 0; x < kSide; ++x) line[x] = columns[x][y];
      FloatVec row[kSpan];
      kTransform(line, row);
      THAW_UNROLLED
      for (int x = 0; x < kSpan; ++x) {
        StoreUpTo(row[x], to + (y * kSpan + x) * stride + channel, count);
      }
    }
  });
}

[[gnu::flatten]] void TransformLine(const float* const* pixels, int64_t channels, float* to,
                                    int64_t stride) {
  ForEachVector(channels, [&](int64_t channel, int64_t count) HWY_ATTR {
    FloatVec line[6];
    FloatVec row[6];
    THAW_UNROLLED
    for (int x = 0; x < 6; ++x) line[x] = LoadUpTo(pixels[x] + channel, count);
    TransformInputs(line, row);
    THAW_UNROLLED
    for (int x = 0; x < 6; ++x) StoreUpTo(row[x], to + x * stride + channel, count);
  });
}

template <WinogradTile kTile>
[[gnu::flatten]] bool TransformOutput(const float* products, int64_t stride,
                                      const OutputTile& shared) {
  constexpr int kSize = TileWidth(kTile);
  constexpr int kSpan = kSize + 2;
  const FloatTag d;
  const OutputTile tile = shared;  // A copy that no store can alias.
  const Epilogue& epilogue = tile.first_pixel.epilogue;
  const FloatVec low = hn::Set(d, epilogue.activation.low);
  const FloatVec high = hn::Set(d, epilogue.activation.high);
  FloatVec zero_or_nan = hn::Zero(d);
  ForEachVector(tile.channels, [&](int64_t channel, int64_t count) HWY_ATTR {
    FloatVec columns[kSpan][TileHeight(kTile)];
    FloatVec line[kSpan];
    for (int x = 0; x < kSpan; ++x) {
      if constexpr (kTile == WinogradTile::kLineOfFour) {
        columns[x][0] = LoadUpTo(products + x * stride + channel, count);
      } else {
        THAW_UNROLLED
        for (int y = 0; y < kSpan; ++y) {
          line[y] = LoadUpTo(products + (y * kSpan + x) * stride + channel, count);
        }
        TransformProducts(line, columns[x]);
      }
    }
    const FloatVec bias =
        epilogue.bias == nullptr ? hn::Zero(d) : LoadUpTo(epilogue.bias + channel, count);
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
        if (epilogue.residual != nullptr) v = hn::Add(v, LoadUpTo(epilogue.residual + at, count));
        StoreUpTo(ClampKeepingNan(v, low, high), tile.first_pixel.data + at, count);
      }
    }
  });
  return hn::AllTrue(d, hn::Eq(zero_or_nan, hn::Zero(d)));
}

void TransformAnyInput(WinogradTile tile, const float* const* pixels, int64_t channels, float* to,
                       int64_t stride) {
  static constexpr std::array kByTile = {TransformSquare<4, 4, TransformInputs>,
                                         TransformSquare<6, 6, TransformInputs>, TransformLine};
  kByTile[static_cast<size_t>(tile)](pixels, channels, to, stride);
}

void TransformSquareOfGradients(const float* const* pixels, int64_t channels, float* to,
                                int64_t stride) {
  TransformSquare<4, 6, TransformGradients>(pixels, channels, to, stride);
}

bool TransformAnyOutput(WinogradTile tile, const float* products, int64_t stride,
                        const OutputTile& target) {
  using enum WinogradTile;
  static constexpr std::array kByTile = {TransformOutput<kTwoByTwo>, TransformOutput<kFourByFour>,
                                         TransformOutput<kLineOfFour>};
  return kByTile[static_cast<size_t>(tile)](products, stride, target);
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(TransformAnyInput);
HWY_EXPORT(TransformSquareOfGradients);
HWY_EXPORT(TransformAnyOutput);

namespace {

std::vector<float> ComputeFilterTransform(WinogradTile tile) {
  const std::vector<double> points =
      TileWidth(tile) == 2 ? std::vector<double>{0, 1, -1}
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
    if (tile == WinogradTile::kLineOfFour) {
      matrix.insert(matrix.end(), down.begin(), down.end());
      continue;
    }
    for (const auto& along : rows) {
      for (int tap = 0; tap < 9; ++tap) matrix.push_back(down[tap / 3] * along[tap % 3]);
    }
  }
  return matrix;
}

}  // namespace

const std::vector<float>& WinogradFilterTransform(WinogradTile tile) {
  static const auto kMatrices = [] {
    std::array<std::vector<float>, 3> matrices;
    for (size_t i = 0; i < matrices.size(); ++i) {
      matrices[i] = ComputeFilterTransform(static_cast<WinogradTile>(i));
    }
    return matrices;
  }();
  return kMatrices[static_cast<size_t>(tile)];
}

void TransformInputTile(WinogradTile tile, const float* const* pixels, int64_t channels, float* to,
                        int64_t stride) {
  HWY_DYNAMIC_DISPATCH(TransformAnyInput)(tile, pixels, channels, to, stride);
}

void TransformGradientTile(const float* const* pixels, int64_t channels, float* to,
                           int64_t stride) {
  HWY_DYNAMIC_DISPATCH(TransformSquareOfGradients)(pixels, channels, to, stride);
}

bool TransformOutputTile(WinogradTile tile, const float* products, int64_t stride,
                         const OutputTile& target) {
  return HWY_DYNAMIC_DISPATCH(TransformAnyOutput)(tile, products, stride, target);
}

}  // namespace thaw::impl
#endif
