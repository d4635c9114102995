// Resizing images, and the gradients of that.
#include "core/op.h"
#include "kernels/array/gather.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/scatter.h"
#include "kernels/image/register.h"
#include "kernels/image/resize_geometry.h"

namespace thaw::impl {
namespace {

Status ResizeShape(ShapeContext& context) {
  const PartialShape& images = context.input(0);
  context.Set(0, ResizedShape(images.dim(0), context.ShapeFromInput(1), images));
  return OkStatus();
}

Status ResizeNearest(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const ResizeGeometry resize, ReadResize(context));
  Tensor result = context.input(0);
  if (result.size() == 0) result = Tensor(result.dtype(), resize.output.shape());
  // Columns cost more than whole rows, so pick them while there are fewer rows.
  const bool shrinks = resize.output.height < resize.input.height;
  for (int axis : {shrinks ? 1 : 2, shrinks ? 2 : 1}) {
    if (result.dim(axis) == resize.output.shape()[axis]) continue;
    const Tensor picks =
        Tensor::Vector((axis == 1 ? resize.vertical() : resize.horizontal()).Nearest())
            .On(result.device());
    THAW_ASSIGN_OR_RETURN(result, GatherAlongAxis(result, picks, axis, 0, context.pool()));
  }
  context.SetOutput(0, std::move(result));
  return OkStatus();
}

// Keeps the two latest input rows resized to the output's width, as neighbours share them.
class LinearRowCache {
 public:
  LinearRowCache(const float* images, const ResizeGeometry& resize,
                 const std::vector<LinearSample>& columns)
      : images_(images),
        input_(resize.input),
        columns_(columns),
        rows_(DType::kFloat, {2, resize.output.row_size()}) {}

  // Adjacent rows stay valid together.
  const float* Get(int64_t row) {
    float* const start = rows_.data<float>() + row % 2 * rows_.dim(1);
    if (std::exchange(held_[row % 2], row) == row) return start;
    const float* source = images_ + row * input_.row_size();
    if (input_.channels == 3) {
      Blend(source, std::integral_constant<int64_t, 3>(), start);
    } else {
      Blend(source, input_.channels, start);
    }
    return start;
  }

 private:
  // A constant count of channels unrolls the inner loop.
  void Blend(const float* source, auto channels, float* __restrict to) const {
    for (const auto [lower, upper, fraction] : columns_) {
      for (int64_t c = 0; c < channels; ++c) {
        *to++ = Lerp(source[lower * channels + c], source[upper * channels + c], fraction);
      }
    }
  }

  const float* images_;
  ImageSizes input_;
  const std::vector<LinearSample>& columns_;
  Tensor rows_;
  std::array<int64_t, 2> held_ = {-1, -1};
};

Status ResizeBilinear(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const ResizeGeometry resize, ReadResize(context));
  const Tensor images = Convert(context.input(0), DType::kFloat);
  if (resize.output.shape() == images.shape()) {
    context.SetOutput(0, images);
    return OkStatus();
  }
  auto* output = context.Allocate(0, resize.output.shape()).data<float>();
  if (images.size() == 0) return OkStatus();
  const std::vector<LinearSample> rows = resize.vertical().LinearSamples();
  const std::vector<LinearSample> columns = resize.horizontal().LinearSamples();
  const int64_t height = resize.output.height;
  const int64_t row_size = resize.output.row_size();
  const auto resize_rows = [&](int64_t first, int64_t last) {
    LinearRowCache cache(images.data<float>(), resize, columns);
    for (int64_t row = first; row < last; ++row) {
      const LinearSample sample = rows[row % height];
      const int64_t image_start = row / height * resize.input.height;
      const float* top = cache.Get(image_start + sample.lower);
      const float* bottom = cache.Get(image_start + sample.upper);
      float* __restrict to = output + row * row_size;
      for (int64_t i = 0; i < row_size; ++i) to[i] = Lerp(top[i], bottom[i], sample.fraction);
    }
  };
  context.pool().ParallelFor(resize.output.batch * height, 2.0 * row_size, resize_rows);
  return OkStatus();
}

// Sets `to` to the weighted sum of some of the vectors of length `width` at `from`.
void SumTaps(std::span<const AxisFilter::Tap> taps, const float* from, int64_t width,
             float* __restrict to) {
  std::fill_n(to, width, 0.0F);
  for (const auto [index, weight] : taps) {
    for (int64_t i = 0; i < width; ++i) to[i] += from[index * width + i] * weight;
  }
}

template <FilterMethod kMethod>
Status ResizeByFilter(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const ResizeGeometry resize, ReadResize(context));
  const Tensor images = Convert(context.input(0), DType::kFloat);
  auto* output = context.Allocate(0, resize.output.shape()).data<float>();
  if (images.size() == 0) return OkStatus();
  const AxisFilter rows = (resize.vertical().*kMethod)();
  const AxisFilter columns = (resize.horizontal().*kMethod)();
  const float gain = kMethod == &ResizeAxis::Area ? resize.area_gain() : 1;
  const ImageSizes& input = resize.input;
  const int64_t row_size = resize.output.row_size();
  const auto resize_rows = [&](int64_t first, int64_t last) {
    Tensor blended(DType::kFloat, {input.row_size()});
    for (int64_t row = first; row < last; ++row) {
      const float* image = images.data<float>() + row / rows.size() * input.image_size();
      SumTaps(rows[row % rows.size()], image, input.row_size(), blended.data<float>());
      float* to = output + row * row_size;
      for (int64_t x = 0; x < columns.size(); ++x) {
        SumTaps(columns[x], blended.data<float>(), input.channels, to + x * input.channels);
      }
      for (int64_t i = 0; i < row_size; ++i) to[i] *= gain;
    }
  };
  const double cost = 2.0 * columns.tap_count() * input.channels + input.row_size();
  context.pool().ParallelFor(input.batch * rows.size(), cost, resize_rows);
  return OkStatus();
}

template <FilterMethod kMethod>
Status ResizeByFilterGrad(KernelContext& context) {
  const Tensor& grads = context.input(0);
  THAW_ASSIGN_OR_RETURN(const ResizeGeometry resize, ReadResizeGradient(context));
  Tensor& sums = context.SetOutput(0, Tensor::Zeros(context.output_type(0), resize.input.shape()));
  if (sums.size() == 0) return OkStatus();
  const AxisFilter rows = (resize.vertical().*kMethod)();
  const AxisFilter columns = (resize.horizontal().*kMethod)();
  // TensorFlow forms the bicubic products in the output's precision, and the bilinear ones in
  // float.
  const Tensor terms = kMethod == &ResizeAxis::Cubic ? Convert(grads, sums.dtype()) : grads;
  const double cost = 8.0 * resize.output.image_size();
  context.pool().ParallelFor(sums.dim(0), cost, [&](int64_t first, int64_t last) {
    for (int64_t image = first; image < last; ++image) {
      SpreadGradient(terms.Row(image), rows, columns, sums, image);
    }
  });
  if (kMethod != &ResizeAxis::Area) return OkStatus();
  return Dispatch<kWideFloats>(sums.dtype(), [&]<typename T>() {
    const float gain = resize.area_gain();
    for (T& sum : sums.values<T>()) sum *= gain;
  });
}

Status ResizeNearestGrad(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(ResizeGeometry resize, ReadResize(context));
  std::swap(resize.input, resize.output);
  const ImageSizes& input = resize.input;
  Tensor& sums = context.SetOutput(0, Tensor::Zeros(context.output_type(0), input.shape()));
  if (sums.size() == 0) return OkStatus();
  const std::vector<int64_t> rows = resize.vertical().Nearest();
  const std::vector<int64_t> columns = resize.horizontal().Nearest();
  Tensor sources(DType::kInt64, resize.output.shape().Slice(0, 3));
  auto* source = sources.data<int64_t>();
  for (int64_t image = 0; image < input.batch; ++image) {
    for (int64_t row : rows) {
      for (int64_t column : columns)
        *source++ = (image * input.height + row) * input.width + column;
    }
  }
  Tensor pixels = sums.Reshaped({sums.size() / input.channels, input.channels});
  return ScatterRows(pixels, sources, context.input(0), ScatterMode::kAdd);
}

// For the backward ops that take the original images.
template <OpNameLiteral kBackward>
Status FilteredResizeGradient(GradientContext& context) {
  context.Set(0,
              context.Op(kBackward.text, {context.gradient(), context.input(0)}, context.attrs()));
  return OkStatus();
}

// For the ops whose adjoint takes the size to go back to.
template <OpNameLiteral kAdjoint>
Status ResizeBackGradient(GradientContext& context) {
  context.Set(0, context.Op(kAdjoint.text, {context.gradient(), HeightAndWidthOf(context.input(0))},
                            context.attrs()));
  return OkStatus();
}

}  // namespace

void RegisterImageResizeOps(Registry& registry) {
  constexpr std::string_view kGrids =
      "align_corners: bool = false; half_pixel_centers: bool = false";
  constexpr std::string_view kAreaGrids = "align_corners: bool = false";
  const auto resize = [&](std::string_view signature, std::string_view attrs, KernelFunction kernel,
                          GradientFunction gradient) {
    registry.Op(signature)
        .Attrs("T: reals")
        .Attrs(attrs)
        .Shape(ResizeShape)
        .Kernel(kernel)
        .Gradient(gradient);
  };
  resize("ResizeNearestNeighbor(images: T, size: int32) -> (resized_images: T)", kGrids,
         ResizeNearest, ResizeBackGradient<"ResizeNearestNeighborGrad">);
  resize("ResizeBilinear(images: T, size: int32) -> (resized_images: float)", kGrids,
         ResizeBilinear, FilteredResizeGradient<"ResizeBilinearGrad">);
  resize("ResizeBicubic(images: T, size: int32) -> (resized_images: float)", kGrids,
         ResizeByFilter<&ResizeAxis::Cubic>, FilteredResizeGradient<"ResizeBicubicGrad">);
  resize("ResizeArea(images: T, size: int32) -> (resized_images: float)", kAreaGrids,
         ResizeByFilter<&ResizeAxis::Area>, FilteredResizeGradient<"_ResizeAreaGrad">);
  resize("ResizeNearestNeighborGrad(grads: T, size: int32) -> (output: T)", kGrids,
         ResizeNearestGrad, ResizeBackGradient<"ResizeNearestNeighbor">);

  const auto backward = [&](std::string_view name, std::string_view attrs, KernelFunction kernel,
                            GradientFunction gradient) {
    registry.Op(Cat(name, "(grads: float, original_image: T) -> (output: T)"))
        .Attrs("T: floats")
        .Attrs(attrs)
        .Shape(SameAsInput<1>)
        .Kernel(kernel)
        .ComputeAs("T", WidenHalves)
        .Gradient(gradient);
  };
  backward("ResizeBilinearGrad", kGrids, ResizeByFilterGrad<&ResizeAxis::Linear>,
           ResizeBackGradient<"ResizeBilinear">);
  backward("ResizeBicubicGrad", kGrids, ResizeByFilterGrad<&ResizeAxis::Cubic>,
           ResizeBackGradient<"ResizeBicubic">);
  backward("_ResizeAreaGrad", kAreaGrids, ResizeByFilterGrad<&ResizeAxis::Area>,
           ResizeBackGradient<"ResizeArea">);
}

}  // namespace thaw::impl
