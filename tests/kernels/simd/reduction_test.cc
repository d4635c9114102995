#include "kernels/simd/reduction.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/simd/softmax.h"
#include "tests/kernels/simd/each_target.h"

namespace thaw::impl {
namespace {

constexpr TunedReduction kAllReductions[] = {TunedReduction::kSum, TunedReduction::kMax,
                                             TunedReduction::kMin};
constexpr float kEndless = std::numeric_limits<float>::infinity();
constexpr int kTestRows = 3;

double NaiveReduce(TunedReduction reduction, const float* x, int count, int stride) {
  double sum = 0;
  float largest = -kEndless;
  float smallest = kEndless;
  for (int i = 0; i < count; ++i) {
    sum += x[i * stride];
    largest = std::max(largest, x[i * stride]);
    smallest = std::min(smallest, x[i * stride]);
  }
  if (reduction == TunedReduction::kSum) return sum;
  return reduction == TunedReduction::kMax ? largest : smallest;
}

// All of one sign, so that a zero in an unused lane would show in the maximum or the minimum.
std::vector<float> FloatsAround(float middle, int count) {
  std::vector<float> values = RandomFloats(count, count);
  for (float& value : values) value += middle;
  return values;
}

void ExpectLikeNaiveReduce(TunedReduction reduction, int length, float middle) {
  const ReductionLoops loops = FindTunedLoops(reduction);
  const int stride = length + 2;
  const std::vector<float> x = FloatsAround(middle, kTestRows * stride);
  std::vector<float> y(length + kTestRows);
  loops.columns(x.data(), kTestRows, stride, length, y.data());
  for (int i = 0; i < length; ++i) {
    ASSERT_FLOAT_EQ(y[i], NaiveReduce(reduction, &x[i], kTestRows, stride));
  }
  ASSERT_EQ(y[length], 0);
  loops.rows(x.data(), kTestRows, length, y.data());
  for (int row = 0; row < kTestRows; ++row) {
    ASSERT_FLOAT_EQ(y[row], NaiveReduce(reduction, &x[row * length], length, 1));
  }
}

TEST(TunedReductions, MatchTheirTwin) {
  ForEachTarget([] {
    for (const TunedReduction reduction : kAllReductions) {
      for (const int length : {0, 1, 3, 16, 21, 64, 83, 149}) {
        ExpectLikeNaiveReduce(reduction, length, -2);
        ExpectLikeNaiveReduce(reduction, length, 2);
      }
    }
  });
}

TEST(TunedReductions, KeepNanWhereverItStands) {
  constexpr int kLength = 83;
  ForEachTarget([] {
    for (const TunedReduction reduction : kAllReductions) {
      for (int position = 0; position < kLength; ++position) {
        std::vector<float> x = RandomFloats(kLength, 0);
        x[position] = NAN;
        float of_row = 0;
        float of_column = 0;
        FindTunedLoops(reduction).rows(x.data(), 1, kLength, &of_row);
        FindTunedLoops(reduction).columns(x.data(), kLength, 1, 1, &of_column);
        ASSERT_TRUE(std::isnan(of_row) && std::isnan(of_column)) << position;
      }
    }
  });
}

void ExpectLikeNaiveSoftmax(int length, float middle) {
  const std::vector<float> x = FloatsAround(middle, kTestRows * length);
  std::vector<float> probabilities(x.size());
  std::vector<float> logarithms = x;
  SoftmaxRows(x.data(), kTestRows, length, probabilities.data());
  LogSoftmaxRows(logarithms.data(), kTestRows, length, logarithms.data());
  for (int first = 0; first < kTestRows * length; first += length) {
    double sum = 0;
    for (int i = first; i < first + length; ++i) sum += std::exp(double{x[i]});
    for (int i = first; i < first + length; ++i) {
      const double expected = std::exp(double{x[i]}) / sum;
      ASSERT_NEAR(probabilities[i], expected, 1e-6 * expected);
      ASSERT_NEAR(logarithms[i], std::log(expected), 2e-6);
    }
  }
}

TEST(TunedSoftmax, MatchesItsTwin) {
  ForEachTarget([] {
    for (const int length : {1, 3, 8, 16, 29, 100, 2051}) {
      ExpectLikeNaiveSoftmax(length, -300);
      ExpectLikeNaiveSoftmax(length, 300);
    }
  });
}

TEST(TunedSoftmax, MasksWithInfinityAndKeepsNan) {
  ForEachTarget([] {
    std::vector<float> x = {1, -kEndless, 1, 1, NAN, 1};
    SoftmaxRows(x.data(), 2, 3, x.data());
    EXPECT_TRUE(x[0] == 0.5 && x[1] == 0 && x[2] == 0.5);
    EXPECT_TRUE(std::isnan(x[3]) && std::isnan(x[4]) && std::isnan(x[5]));
  });
}

}  // namespace
}  // namespace thaw::impl
