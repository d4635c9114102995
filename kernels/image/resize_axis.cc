#include "kernels/image/resize_axis.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace thaw::impl {
namespace {

// Keys' cubic convolution kernel, at a distance in [0, 2].
float CubicWeight(double a, double x) {
  return static_cast<float>(x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1
                                   : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a);
}

}  // namespace

ResizeAxis::ResizeAxis(int64_t input_size, int64_t output_size, PixelGrid grid)
    : input_size_(input_size), output_size_(output_size), grid_(grid) {
  const int64_t inset =
      grid == PixelGrid::kCorners && std::min(input_size, output_size) > 1 ? 1 : 0;
  scale_ = static_cast<float>(input_size - inset) / static_cast<float>(output_size - inset);
}

float ResizeAxis::Position(int64_t pixel) const {
  const auto at = static_cast<float>(pixel);
  return grid_ == PixelGrid::kHalfPixels ? (at + 0.5F) * scale_ - 0.5F : at * scale_;
}

int64_t ResizeAxis::Clamp(int64_t index) const {
  return std::clamp<int64_t>(index, 0, input_size_ - 1);
}

std::vector<int64_t> ResizeAxis::Nearest() const {
  const float centre = grid_ == PixelGrid::kHalfPixels ? 0.5F : 0;
  std::vector<int64_t> indices(output_size_);
  for (int64_t i = 0; i < output_size_; ++i) {
    const float at = (static_cast<float>(i) + centre) * scale_;
    indices[i] = Clamp(static_cast<int64_t>(grid_ == PixelGrid::kCorners ? std::round(at) : at));
  }
  return indices;
}

std::vector<LinearSample> ResizeAxis::LinearSamples() const {
  std::vector<LinearSample> samples(output_size_);
  for (int64_t i = 0; i < output_size_; ++i)
    samples[i] = LinearSample::At(Position(i), input_size_);
  return samples;
}

AxisFilter ResizeAxis::Linear() const {
  AxisFilter filter;
  for (const LinearSample& sample : LinearSamples()) {
    filter.AddPixel();
    filter.AddTaps(sample);
  }
  return filter;
}

// With half-pixel centres the kernel is softer, and leaves out the pixels beyond an edge.
// Otherwise the edge repeats.
AxisFilter ResizeAxis::Cubic() const {
  constexpr float kSteps = 1024;  // TensorFlow looks its weights up in a table of this many.
  const bool is_centred = grid_ == PixelGrid::kHalfPixels;
  AxisFilter filter;
  for (int64_t i = 0; i < output_size_; ++i) {
    const float below = std::floor(Position(i));
    const double fraction = std::rint((Position(i) - below) * kSteps) / kSteps;
    const int64_t first = static_cast<int64_t>(below) - 1;
    std::array<float, 4> weights{};
    float total = 0;
    for (int tap = 0; tap < 4; ++tap) {
      if (is_centred && Clamp(first + tap) != first + tap) continue;
      weights[tap] = CubicWeight(is_centred ? -0.5 : -0.75, std::abs(tap - 1 - fraction));
      total += weights[tap];
    }
    const float gain = is_centred && total != 0 ? 1 / total : 1;
    filter.AddPixel();
    for (int tap = 0; tap < 4; ++tap) filter.AddTap(Clamp(first + tap), weights[tap] * gain);
  }
  return filter;
}

AxisFilter ResizeAxis::Area() const {
  AxisFilter filter;
  for (int64_t i = 0; i < output_size_; ++i) {
    const float start = Position(i);
    const float end = Position(i + 1);
    const auto last = static_cast<int64_t>(std::ceil(end));
    filter.AddPixel();
    for (auto index = static_cast<int64_t>(start); index < last; ++index) {
      const auto edge = static_cast<float>(index);
      const bool is_within = edge < start && edge + 1 > end;
      filter.AddTap(Clamp(index),
                    is_within ? scale_ : std::min(edge + 1, end) - std::max(edge, start));
    }
  }
  return filter;
}

}  // namespace thaw::impl
