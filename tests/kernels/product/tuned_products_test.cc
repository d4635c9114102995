// Holds the tuned products and convolutions against naive twins, on every instruction set.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/product/convolve.h"
#include "kernels/product/float_convolution.h"
#include "kernels/simd/gemm.h"
#include "tests/kernels/simd/each_target.h"

namespace thaw::impl {
namespace {

using Curve = Activation::Curve;

struct TailCase {
  bool bias = false;
  bool residual = false;  // It lies in the output.
  Activation activation;
};

constexpr TailCase kTails[] = {{},
                               {true, true, {.low = -0.5, .high = 2}},
                               {true, false, {.low = 0}},
                               {false, true, {Curve::kLeakyRelu, 0.25}}};

// Runs `compute(epilogue, output)`, and compares that with the tail applied to `sums`.
template <typename Compute>
void ExpectTailOf(const std::vector<double>& sums, int64_t columns, const TailCase& tail,
                  double tolerance, const Compute& compute) {
  const std::vector<float> bias = RandomFloats(columns, 3);
  const std::vector<float> before = RandomFloats(std::ssize(sums), 4);
  std::vector<float> got = before;
  compute(Epilogue{tail.bias ? bias.data() : nullptr, tail.residual ? got.data() : nullptr,
                   tail.activation},
          got.data());
  for (size_t i = 0; i < sums.size(); ++i) {
    double want = sums[i] + (tail.bias ? bias[i % columns] : 0) + (tail.residual ? before[i] : 0);
    if (tail.activation.curve == Curve::kLeakyRelu && want < 0) want *= tail.activation.alpha;
    want = std::clamp<double>(want, tail.activation.low, tail.activation.high);
    const bool agrees = std::isnan(want) ? std::isnan(got[i])
                                         : got[i] == want || std::abs(got[i] - want) <= tolerance;
    if (!agrees) FAIL() << "element " << i << " is " << got[i] << ", not " << want;
  }
}

std::vector<double> NaiveProduct(const MatrixView& a, const MatrixView& b) {
  std::vector<double> sums(a.rows * b.columns);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < b.columns; ++j) {
      double sum = 0;
      for (int64_t k = 0; k < a.columns; ++k) {
        sum += 1.0 * a.data[i * a.row_stride + k * a.column_stride] *
               b.data[k * b.row_stride + j * b.column_stride];
      }
      sums[i * b.columns + j] = sum;
    }
  }
  return sums;
}

void CheckProduct(int64_t m, int64_t k, int64_t n, int variant, ThreadPool& pool) {
  SCOPED_TRACE(Cat(m, " x ", k, " x ", n, ", variant ", variant));
  const std::vector<float> x = RandomFloats(m * k, 1);
  const std::vector<float> y = RandomFloats(k * n, 2);
  const auto view = [](const float* data, int64_t rows, int64_t columns, bool transposed) {
    return transposed ? MatrixView::Dense(data, columns, rows).Transposed()
                      : MatrixView::Dense(data, rows, columns);
  };
  const MatrixView a = view(x.data(), m, k, (variant & 1) != 0);
  const MatrixView b = view(y.data(), k, n, (variant & 2) != 0);
  const std::vector<double> sums = NaiveProduct(a, b);
  const double tolerance = 1e-5 * std::sqrt(k + 1);
  ForEachTarget([&] {
    const PackedMatrix packed(b, &pool);
    // Successive products sweep the packed matrix in both directions.
    for (const TailCase& tail : kTails) {
      ExpectTailOf(sums, n, tail, tolerance, [&](const Epilogue& epilogue, float* c) {
        Gemm(a, packed, {c, n, false, epilogue}, &pool);
      });
    }
    ExpectTailOf(sums, n, kTails[1], tolerance, [&](Epilogue epilogue, float* c) {
      epilogue.residual = nullptr;  // Accumulating must come to the same.
      Gemm(a, b, {c, n, true, epilogue}, &pool);
    });
  });
}

TEST(Gemm, MatchesTwinOnEveryTileShape) {
  ThreadPool pool(1);
  for (const int64_t m : {0, 1, 2, 3, 4, 5, 6, 7, 13}) {
    for (const int64_t n : {0, 1, 4, 7, 8, 16, 23, 32, 48, 64, 81}) {
      for (const int64_t k : {0, 1, 19, 131}) {
        for (int variant = 0; variant < 4; ++variant) CheckProduct(m, k, n, variant, pool);
      }
    }
  }
}

TEST(Gemm, MatchesTwinAcrossBlocksAndThreads) {
  ThreadPool pool(3);
  constexpr int64_t kSizes[][3] = {{1, 1031, 333}, {4, 517, 401},  {17, 1100, 70},
                                   {401, 33, 67},  {199, 2530, 2}, {197, 5, 259}};
  for (const auto& [m, k, n] : kSizes) {
    for (int variant = 0; variant < 4; ++variant) CheckProduct(m, k, n, variant, pool);
  }
}

TEST(Gemm, GivesTheSameBitsOnAnyNumberOfThreads) {
  constexpr int64_t kDepth = 700;
  constexpr int64_t kColumns = 150;
  const std::vector<float> values = RandomFloats(300 * kDepth, 1);
  for (const int64_t rows : {1, 7, 300}) {
    std::vector<std::vector<float>> results;
    for (const int threads : {1, 2, 7}) {
      ThreadPool pool(threads);
      Gemm(MatrixView::Dense(values.data(), rows, kDepth),
           PackedMatrix(MatrixView::Dense(values.data(), kDepth, kColumns)),
           {results.emplace_back(rows * kColumns).data(), kColumns}, &pool);
      EXPECT_TRUE(results.back() == results[0]) << rows << " rows, " << threads << " threads";
    }
  }
}

struct ConvolutionCase {
  Shape input;
  Shape filter;
  int64_t stride = 1;
  int64_t dilation = 1;
  Padding padding = Padding::kSame;
};

double NaiveConvolutionAt(const Tensor& input, const Tensor& filter, const Window& window,
                          int64_t pixel, int64_t channel) {
  const WindowAxis& height = window.height();
  const WindowAxis& width = window.width();
  const int64_t depth = filter.dim(2);
  const int64_t outputs = filter.dim(3);
  const int64_t group = channel / (outputs / (window.channels / depth));
  double sum = 0;
  for (int64_t tap = 0; tap < window.taps(); ++tap) {
    const int64_t y = height.InputAt(pixel / width.output % height.output, tap / width.size);
    const int64_t x = width.InputAt(pixel % width.output, tap % width.size);
    if (y < 0 || y >= height.input || x < 0 || x >= width.input) continue;
    const int64_t at = (pixel / window.output_pixels() * height.input + y) * width.input + x;
    const float* from = input.data<float>() + at * window.channels + group * depth;
    const float* weights = filter.data<float>() + tap * depth * outputs + channel;
    for (int64_t c = 0; c < depth; ++c) sum += 1.0 * from[c] * weights[c * outputs];
  }
  return sum;
}

void CheckConvolution(const ConvolutionCase& test, float first_input = 0.5) {
  SCOPED_TRACE(Cat(test.input, " by ", test.filter, ", stride ", test.stride));
  Tensor input = Tensor::Vector(RandomFloats(test.input.num_elements(), 1)).Reshaped(test.input);
  *input.data<float>() = first_input;
  const Tensor filter =
      Tensor::Vector(RandomFloats(test.filter.num_elements(), 2)).Reshaped(test.filter);
  const int64_t pad = test.padding == Padding::kExplicit ? 1 : 0;
  const WindowAttrs attrs = {.padding = test.padding,
                             .strides = {test.stride, test.stride},
                             .dilations = {test.dilation, test.dilation},
                             .pad_before = {4 * pad, pad},
                             .pad_after = {0, 5 * pad}};
  const Window window = attrs.Resolve(test.input, test.filter.Slice(0, 2)).value();
  const int64_t outputs = test.filter[3];
  const Shape shape = window.OutputShape(outputs);
  std::vector<double> sums(shape.num_elements());
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    sums[i] = NaiveConvolutionAt(input, filter, window, i / outputs, i % outputs);
  }
  const double tolerance = 1e-5 * std::sqrt(test.filter.Product(0, 3));
  ThreadPool pool(2);
  ForEachTarget([&] {
    const ConstantFilter constant(filter, pool);
    for (const TailCase& tail : kTails) {
      ExpectTailOf(sums, outputs, tail, tolerance, [&](const Epilogue& epilogue, float* output) {
        constant.Convolve(input, window, epilogue, output, pool);
      });
      ExpectTailOf(sums, outputs, tail, tolerance, [&](Epilogue epilogue, float* output) {
        Tensor result = Tensor::Borrow(DType::kFloat, shape, output).Clone();
        if (tail.residual) epilogue.residual = result.data<float>();
        ConvolveInto(input, filter, window, epilogue, result, pool);
        std::copy_n(result.data<float>(), result.size(), output);
      });
    }
  });
}

TEST(Convolution, MatchesTwin) {
  for (const Padding padding : {Padding::kSame, Padding::kValid, Padding::kExplicit}) {
    CheckConvolution({{2, 9, 7, 5}, {1, 1, 5, 19}, 1, 1, padding});
    CheckConvolution({{2, 9, 7, 5}, {1, 1, 5, 19}, 2, 1, padding});
    CheckConvolution({{1, 23, 21, 3}, {7, 5, 3, 17}, 2, 1, padding});
    CheckConvolution({{1, 11, 12, 6}, {3, 2, 2, 9}, 1, 3, padding});
    CheckConvolution({{1, 4, 5, 211}, {2, 3, 211, 5}, 1, 1, padding});
    CheckConvolution({{1, 9, 5, 21}, {3, 3, 21, 2}, 1, 1, padding});
    CheckConvolution({{1, 6, 5, 70}, {3, 3, 70, 5}, 1, 2, padding});
  }
}

TEST(Convolution, DepthwiseMatchesTwin) {
  for (const Padding padding : {Padding::kSame, Padding::kValid, Padding::kExplicit}) {
    CheckConvolution({{2, 7, 19, 37}, {3, 3, 1, 37}, 1, 1, padding});
    CheckConvolution({{2, 10, 9, 21}, {3, 3, 1, 21}, 2, 1, padding});
    CheckConvolution({{1, 9, 30, 16}, {5, 3, 1, 16}, 2, 1, padding});
    CheckConvolution({{1, 9, 15, 3}, {2, 3, 1, 6}, 1, 3, padding});
  }
  CheckConvolution({{1, 2, 1, 5}, {5, 5, 1, 5}});
}

TEST(Convolution, WinogradMatchesTwin) {
  const Window small = {.batch = 1, .channels = 17, .axes = {{{}, {6, 6, 3}, {6, 6, 3}}}};
  const Window large = {.batch = 2, .channels = 17, .axes = {{{}, {21, 21, 3}, {18, 18, 3}}}};
  ASSERT_EQ(WinogradFilter::BestTile({3, 3, 17, 19}, small, {}, true), WinogradTile::kTwoByTwo);
  ASSERT_EQ(WinogradFilter::BestTile({3, 3, 17, 19}, large, {}, true), WinogradTile::kFourByFour);
  CheckConvolution({{1, 6, 6, 17}, {3, 3, 17, 19}});
  CheckConvolution({{1, 5, 7, 17}, {3, 3, 17, 19}});
  CheckConvolution({{2, 21, 18, 17}, {3, 3, 17, 19}});
  CheckConvolution({{1, 10, 9, 16}, {3, 3, 16, 32}, 1, 1, Padding::kExplicit});
}

TEST(Convolution, WinogradLinesMatchTwin) {
  const Window line = {.batch = 2, .channels = 17, .axes = {{{}, {}, {131, 131, 13}}}};
  ASSERT_EQ(WinogradFilter::BestTile({1, 13, 17, 33}, line, {}, true), WinogradTile::kLineOfFour);
  CheckConvolution({{2, 1, 131, 17}, {1, 13, 17, 33}});
  CheckConvolution({{1, 14, 30, 16}, {2, 5, 16, 32}, 1, 1, Padding::kValid});
  CheckConvolution({{1, 5, 22, 16}, {4, 3, 16, 32}, 1, 1, Padding::kExplicit});
}

TEST(Convolution, LargeFilterOverFewTilesMatchesTwin) {
  CheckConvolution({{1, 7, 6, 128}, {3, 3, 128, 256}});
  CheckConvolution({{1, 7, 11, 256}, {3, 3, 256, 128}}, std::numeric_limits<float>::infinity());
  CheckConvolution({{2, 9, 6, 256}, {3, 3, 256, 128}, 1, 1, Padding::kValid});
}

TEST(Convolution, KeepsInfinityAndNanToTheirWindows) {
  using Limits = std::numeric_limits<float>;
  for (const float value : {Limits::infinity(), Limits::quiet_NaN()}) {
    CheckConvolution({{1, 12, 12, 16}, {3, 3, 16, 16}}, value);
    CheckConvolution({{1, 1, 99, 16}, {1, 5, 16, 32}}, value);
    CheckConvolution({{1, 5, 9, 16}, {3, 3, 1, 16}}, value);
  }
}

}  // namespace
}  // namespace thaw::impl
