#include "kernels/simd/elementwise.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "gtest/gtest.h"
#include "tests/kernels/simd/each_target.h"

namespace thaw::impl {
namespace {

using FloatLimits = std::numeric_limits<float>;

struct UnaryTwin {
  TunedUnary tuned;
  double (*naive)(double);
};

struct BinaryTwin {
  TunedBinary tuned;
  double (*naive)(double, double);
};

constexpr UnaryTwin kUnaryTwins[] = {
    {TunedUnary::kAbs, [](double x) { return std::abs(x); }},
    {TunedUnary::kCeil, [](double x) { return std::ceil(x); }},
    {TunedUnary::kElu, [](double x) { return x < 0 ? std::expm1(x) : x; }},
    {TunedUnary::kErf, [](double x) { return std::erf(x); }},
    {TunedUnary::kExp, [](double x) { return std::exp(x); }},
    {TunedUnary::kFloor, [](double x) { return std::floor(x); }},
    {TunedUnary::kLog, [](double x) { return std::log(x); }},
    {TunedUnary::kNeg, [](double x) { return -x; }},
    {TunedUnary::kReciprocal, [](double x) { return 1 / x; }},
    {TunedUnary::kRelu, [](double x) { return x < 0 ? 0 : x; }},
    {TunedUnary::kRelu6, [](double x) { return std::clamp(x, 0.0, 6.0); }},
    {TunedUnary::kRound, [](double x) { return std::rint(x); }},
    {TunedUnary::kRsqrt, [](double x) { return 1 / std::sqrt(x); }},
    {TunedUnary::kSigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
    {TunedUnary::kSoftplus, [](double x) { return x > 100 ? x : std::log1p(std::exp(x)); }},
    {TunedUnary::kSqrt, [](double x) { return std::sqrt(x); }},
    {TunedUnary::kSquare, [](double x) { return x * x; }},
    {TunedUnary::kTanh, [](double x) { return std::tanh(x); }},
};
static_assert(std::size(kUnaryTwins) == static_cast<size_t>(TunedUnary::kNone));

constexpr BinaryTwin kBinaryTwins[] = {
    {TunedBinary::kAdd, [](double x, double y) { return x + y; }},
    {TunedBinary::kDiv, [](double x, double y) { return x / y; }},
    {TunedBinary::kLeakyRelu, [](double x, double y) { return x > 0 ? x : x * y; }},
    {TunedBinary::kMaximum, [](double x, double y) { return std::isnan(y) ? y : std::max(x, y); }},
    {TunedBinary::kMinimum, [](double x, double y) { return std::isnan(y) ? y : std::min(x, y); }},
    {TunedBinary::kMul, [](double x, double y) { return x * y; }},
    {TunedBinary::kPow, [](double x, double y) { return std::pow(x, y); }},
    {TunedBinary::kReluGrad, [](double dy, double x) { return dy * (x > 0 ? 1 : 0); }},
    {TunedBinary::kSigmoidGrad, [](double y, double dy) { return dy * y * (1 - y); }},
    {TunedBinary::kSquaredDifference, [](double x, double y) { return (x - y) * (x - y); }},
    {TunedBinary::kSub, [](double x, double y) { return x - y; }},
    {TunedBinary::kTanhGrad, [](double y, double dy) { return dy * (1 - y * y); }},
};
static_assert(std::size(kBinaryTwins) == static_cast<size_t>(TunedBinary::kNone));

// Within four units in the last place. A subnormal result may be zero.
bool IsFaithful(float got, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (std::isnan(rounded)) return std::isnan(got);
  if (std::isinf(rounded)) return got == rounded;
  const float unit = std::abs(rounded) - std::nextafter(std::abs(rounded), 0.0F);
  return std::abs(got - exact) <= (std::isnormal(rounded) ? 4 * unit : FloatLimits::min());
}

std::vector<float> AwkwardFloats() {
  constexpr float kInfinity = FloatLimits::infinity();
  return {0, -0.0F, 1, -1, 2, 3, 0.5, -2.5, 7.25, kInfinity, -kInfinity, FloatLimits::quiet_NaN()};
}

// A few of every exponent and sign, and those at which exp overflows and underflows.
std::vector<float> FloatsOfEverySize() {
  std::vector<float> values = AwkwardFloats();
  values.insert(values.end(), {88.72283F, 88.72284F, -87.3365F, -87.3366F, FloatLimits::max()});
  for (uint64_t bits = 1; bits < uint64_t{1} << 32; bits += 200003) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  return values;
}

TEST(TunedElementwise, UnaryIsFaithfulEverywhere) {
  const std::vector<float> x = FloatsOfEverySize();
  ForEachTarget([&] {
    for (const auto& [tuned, naive] : kUnaryTwins) {
      std::vector<float> y(x.size());
      FindTunedLoop(tuned)(x.data(), y.data(), std::ssize(x));
      for (size_t i = 0; i < x.size(); ++i) {
        ASSERT_TRUE(IsFaithful(y[i], naive(x[i])))
            << "function " << static_cast<int>(tuned) << " of " << x[i] << " gave " << y[i];
      }
    }
  });
}

TEST(TunedElementwise, UnaryWorksInPlaceAndStopsAtTheEnd) {
  const std::vector<float> x = RandomFloats(70, 1);
  ForEachTarget([&] {
    for (const auto& [tuned, naive] : kUnaryTwins) {
      for (const int count : {0, 1, 3, 7, 16, 17, 47}) {
        std::vector<float> y = x;
        FindTunedLoop(tuned)(y.data(), y.data(), count);
        for (int i = 0; i < count; ++i) ASSERT_TRUE(IsFaithful(y[i], naive(x[i])));
        ASSERT_TRUE(std::equal(y.begin() + count, y.end(), x.begin() + count));
      }
    }
  });
}

// Each rotation of `y` meets `x` with other pairs, and repeats another element.
void ExpectLikeTwin(const BinaryTwin& twin, Repeated repeated, int count) {
  const std::vector<float> awkward = AwkwardFloats();
  constexpr float kUntouched = 123;
  for (size_t turn = 0; turn < awkward.size(); ++turn) {
    std::vector<float> x(count);
    std::vector<float> y(count);
    for (int i = 0; i < count; ++i) {
      x[i] = awkward[(repeated == Repeated::kX ? turn : i) % awkward.size()];
      y[i] = awkward[(repeated == Repeated::kY ? turn : i + turn) % awkward.size()];
    }
    std::vector<float> z(count + 1, kUntouched);
    FindTunedLoop(twin.tuned)(x.data(), y.data(), z.data(), count, repeated);
    ASSERT_EQ(z.back(), kUntouched);
    for (int i = 0; i < count; ++i) {
      ASSERT_TRUE(IsFaithful(z[i], twin.naive(x[i], y[i])))
          << "function " << static_cast<int>(twin.tuned) << " of " << x[i] << " and " << y[i];
    }
  }
}

TEST(TunedElementwise, BinaryMatchesItsTwin) {
  ForEachTarget([] {
    for (const BinaryTwin& twin : kBinaryTwins) {
      for (const Repeated repeated : {Repeated::kNeither, Repeated::kX, Repeated::kY}) {
        for (const int count : {1, 7, 16, 45}) ExpectLikeTwin(twin, repeated, count);
      }
    }
  });
}

}  // namespace
}  // namespace thaw::impl
