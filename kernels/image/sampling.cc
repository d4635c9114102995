#include "kernels/image/sampling.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"

namespace thaw::impl {
namespace {

template <typename Gradient, typename T>
void SpreadPixels(const Gradient* grads, const AxisFilter& rows, const AxisFilter& columns,
                  int64_t width, int64_t channels, T* sums) {
  for (int64_t y = 0; y < rows.size(); ++y) {
    for (int64_t x = 0; x < columns.size(); ++x, grads += channels) {
      for (const auto [row, row_weight] : rows[y]) {
        for (const auto [column, column_weight] : columns[x]) {
          T* pixel = sums + (row * width + column) * channels;
          for (int64_t c = 0; c < channels; ++c) pixel[c] += grads[c] * row_weight * column_weight;
        }
      }
    }
  }
}

}  // namespace

StatusOr<ImageSizes> ImageSizes::Of(const Shape& shape, std::string_view what) {
  THAW_REQUIRE(shape.rank() == 4, what, " must have 4 axes, but has shape ", shape);
  THAW_REQUIRE(shape[1] > 0 && shape[2] > 0, what,
               " must have a positive height and width, but has shape ", shape);
  return ImageSizes{shape[0], shape[1], shape[2], shape[3]};
}

StatusOr<ImageSizes> ImageSizes::ResizedTo(const Tensor& size, std::string_view what) const {
  THAW_REQUIRE(size.shape() == Shape({2}), what, " must be a vector of length 2, but has shape ",
               size.shape());
  const ImageSizes resized{batch, IntAt(size, 0), IntAt(size, 1), channels};
  THAW_REQUIRE(resized.height > 0 && resized.width > 0, what, " is ", resized.height, " by ",
               resized.width, ", but must be positive");
  return resized;
}

PartialShape ResizedShape(int64_t batch, const PartialShape& size, const PartialShape& images) {
  return {batch, size.dim(0), size.dim(1), images.dim(3)};
}

Term HeightAndWidthOf(Term images) {
  GradientContext& context = *images.context;
  return context.Op("Slice", {context.ShapeOf(images), context.Ints({1}), context.Ints({2})});
}

LinearSample LinearSample::At(float position, int64_t size) {
  const float below = std::floor(position);
  const auto clamp = [&](float at) {
    return std::clamp<int64_t>(static_cast<int64_t>(at), 0, size - 1);
  };
  return {clamp(below), clamp(std::ceil(position)), position - below};
}

void AxisFilter::AddTap(int64_t index, float weight) {
  taps_.push_back({index, weight});
  ++bounds_.back();
}

void AxisFilter::AddTaps(const LinearSample& sample) {
  AddTap(sample.lower, 1 - sample.fraction);
  AddTap(sample.upper, sample.fraction);
}

void SpreadGradient(const Tensor& grads, const AxisFilter& rows, const AxisFilter& columns,
                    Tensor& sums, int64_t target) {
  Tensor image = sums.Row(target);
  const auto spread = [&](const auto* from, auto* to) {
    SpreadPixels(from, rows, columns, image.dim(1), image.dim(2), to);
  };
  if (sums.dtype() == DType::kFloat) return spread(grads.data<float>(), image.data<float>());
  if (grads.dtype() == DType::kFloat) return spread(grads.data<float>(), image.data<double>());
  spread(grads.data<double>(), image.data<double>());
}

}  // namespace thaw::impl
