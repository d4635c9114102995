#include "kernels/simd/pooling.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "gmock/gmock.h"
#include "tests/kernels/simd/each_target.h"

namespace thaw::impl {
namespace {

float NaivePool(PoolKind kind, const PoolBand& band, int64_t window, int64_t channel) {
  std::vector<float> covered;
  for (int64_t line = 0; line < band.planes * band.rows; ++line) {
    const float* plane = band.data + line / band.rows * band.plane_stride;
    for (int64_t tap = 0; tap < band.window_size; ++tap) {
      const int64_t x = window * band.stride - band.pad_before + tap;
      if (x < 0 || x >= band.width) continue;
      covered.push_back(plane[(line % band.rows * band.width + x) * band.channels + channel]);
    }
  }
  const float sum = std::accumulate(covered.begin(), covered.end(), 0.0F);
  if (kind == PoolKind::kAverage || std::isnan(sum)) return sum / covered.size();
  return *std::max_element(covered.begin(), covered.end());
}

TEST(PoolRowTest, MatchesItsNaiveTwin) {
  for (const int64_t channels : {1, 3, 8, 17, 64, 87}) {
    std::vector<float> image = RandomFloats(2 * 4 * 7 * channels, channels);
    image[2 * channels] = NAN;
    const PoolBand band = {.data = image.data(),
                           .planes = 2,
                           .plane_stride = 4 * 7 * channels,
                           .rows = 3,
                           .width = 7,
                           .channels = channels,
                           .windows = 4,
                           .window_size = 3,
                           .stride = 2,
                           .pad_before = 1};
    for (const PoolKind kind : {PoolKind::kMax, PoolKind::kAverage}) {
      constexpr float kUntouched = 99;
      std::vector<float> want(band.windows * channels + 1, kUntouched);
      for (int64_t i = 0; i < band.windows * channels; ++i) {
        want[i] = NaivePool(kind, band, i / channels, i % channels);
      }
      ForEachTarget([&] {
        std::vector<float> got(want.size(), kUntouched);
        PoolRow(kind, band, got.data());
        EXPECT_THAT(got, testing::Pointwise(testing::NanSensitiveFloatEq(), want)) << channels;
      });
    }
  }
}

TEST(AddAtMaximaTest, MatchesItsNaiveTwin) {
  for (const int64_t channels : {1, 3, 8, 17, 87}) {
    std::vector<float> input = RandomFloats(5 * channels, channels);
    for (float& value : input) value = std::round(value);  // So that there are ties.
    const std::vector<float> gradient = RandomFloats(channels, 1);
    const std::vector<int64_t> offsets = {0, 2 * channels, 3 * channels};
    std::vector<float> want(input.size(), 1);
    for (int64_t c = 0; c < channels; ++c) {
      const auto is_less = [&](int64_t a, int64_t b) { return input[a + c] < input[b + c]; };
      want[*std::max_element(offsets.begin(), offsets.end(), is_less) + c] += gradient[c];
    }
    ForEachTarget([&] {
      std::vector<float> got(input.size(), 1);
      AddAtMaxima(input.data(), offsets, gradient.data(), channels, got.data());
      EXPECT_EQ(got, want) << channels;
    });
  }
}

}  // namespace
}  // namespace thaw::impl
