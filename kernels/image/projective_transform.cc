// Warping images by a projective map from output pixels to input pixels.
#include "core/op.h"
#include "kernels/image/register.h"
#include "kernels/image/sampling.h"

namespace thaw::impl {
namespace {

// Each brings a position to the range of an axis of that size, or leaves it outside to be filled.
using EdgeRule = float (*)(float at, float size);

float ClampToEdge(float at, float size) { return std::clamp(at, 0.0F, size - 1); }

float ReflectAtEdge(float at, float size) {
  const float period = 2 * size;
  const float within = at - period * std::trunc(at / period);
  if (at < 0) return ClampToEdge(within < -size ? within + period : -within - 1, size);
  return ClampToEdge(within >= size ? period - within - 1 : within, size);
}

// Counts turns in lengths of `size - 1` but takes off `size` for each, as TensorFlow does.
float WrapAtEdge(float at, float size) {
  if (size <= 1) return 0;
  if (at < 0) return ClampToEdge(at + size * (std::trunc(-at / (size - 1)) + 1), size);
  return at > size - 1 ? ClampToEdge(at - size * std::trunc(at / (size - 1)), size) : at;
}

StatusOr<EdgeRule> EdgeRuleOf(const std::string& fill_mode) {
  if (fill_mode == "REFLECT") return &ReflectAtEdge;
  if (fill_mode == "WRAP") return &WrapAtEdge;
  if (fill_mode == "NEAREST") return &ClampToEdge;
  THAW_REQUIRE(fill_mode == "CONSTANT", "fill_mode is '", fill_mode,
               "', but must be CONSTANT, NEAREST, REFLECT or WRAP");
  return +[](float at, float /*size*/) { return at; };
}

constexpr int64_t kMapSize = 8;
constexpr int64_t kOutside = -1;

// What an output pixel is made of: the pixels above left, above right, below left and below right
// of a place. Without interpolation, or where the map has no value, only the first counts.
struct WarpSources {
  std::array<int64_t, 4> starts = {kOutside, kOutside, kOutside, kOutside};
  std::array<float, 2> row_weights = {1, 0};
  std::array<float, 2> column_weights = {1, 0};
  bool blends = false;
};

// The checked arguments of the forward and the backward op.
class Warp {
 public:
  // The maps are input 1, and the output's size is input 2.
  static StatusOr<Warp> Read(const KernelContext& context, const Shape& images);

  const ImageSizes& output() const { return output_; }
  bool interpolates() const { return interpolates_; }
  int64_t rows() const {
    return output_.shape().num_elements() == 0 ? 0 : output_.batch * output_.height;
  }

  // Calls `body(sources, offset)` for each output pixel in these rows of the whole batch.
  template <typename Body>
  void ForEachPixel(int64_t first, int64_t last, const Body& body) const {
    for (int64_t row = first; row < last; ++row) {
      const auto y = static_cast<float>(row % output_.height);
      for (int64_t x = 0; x < output_.width; ++x) {
        body(SourcesOf(row / output_.height, static_cast<float>(x), y),
             (row * output_.width + x) * output_.channels);
      }
    }
  }

 private:
  WarpSources SourcesOf(int64_t image, float x, float y) const {
    const float* map = maps_ + image * map_stride_;
    const float scale = map[6] * x + map[7] * y + 1;
    if (scale == 0) return {};
    const float column = edge_rule_((map[0] * x + map[1] * y + map[2]) / scale, input_.width);
    const float row = edge_rule_((map[3] * x + map[4] * y + map[5]) / scale, input_.height);
    if (!interpolates_) {
      return {.starts = {Find(image, std::round(row), std::round(column)), kOutside, kOutside,
                         kOutside}};
    }
    const float top = std::floor(row);
    const float left = std::floor(column);
    return {.starts = {Find(image, top, left), Find(image, top, left + 1),
                       Find(image, top + 1, left), Find(image, top + 1, left + 1)},
            .row_weights = {top + 1 - row, row - top},
            .column_weights = {left + 1 - column, column - left},
            .blends = true};
  }

  // Where a pixel starts, given whole numbers.
  int64_t Find(int64_t image, double row, double column) const {
    const bool is_inside = row >= 0 && row < input_.height && column >= 0 && column < input_.width;
    if (!is_inside) return kOutside;
    return image * input_.image_size() + static_cast<int64_t>(row) * input_.row_size() +
           static_cast<int64_t>(column) * input_.channels;
  }

  ImageSizes input_;
  ImageSizes output_;
  const float* maps_ = nullptr;
  int64_t map_stride_ = 0;
  EdgeRule edge_rule_ = nullptr;
  bool interpolates_ = false;
};

StatusOr<Warp> Warp::Read(const KernelContext& context, const Shape& images) {
  const Tensor& maps = context.input(1);
  THAW_REQUIRE(images.rank() == 4, "images must have 4 axes, but has shape ", images);
  Warp warp;
  warp.input_ = {images[0], images[1], images[2], images[3]};
  THAW_ASSIGN_OR_RETURN(warp.output_, warp.input_.ResizedTo(context.input(2), "output_shape"));
  THAW_REQUIRE(maps.shape() == Shape({1, kMapSize}) || maps.shape() == Shape({images[0], kMapSize}),
               "transforms must have shape [1,8] or [", images[0], ",8], but has ", maps.shape());
  THAW_ASSIGN_OR_RETURN(warp.edge_rule_, EdgeRuleOf(context.attrs().String("fill_mode")));
  warp.maps_ = maps.data<float>();
  warp.map_stride_ = maps.dim(0) > 1 ? kMapSize : 0;
  warp.interpolates_ = context.attrs().String("interpolation") == "BILINEAR";
  return warp;
}

// The three tensors have one dtype, which is float where the sources blend.
void WriteWarpedPixel(const WarpSources& sources, const Tensor& images, const Tensor& fill,
                      Tensor& output, int64_t offset) {
  const int64_t channels = images.dim(3);
  const auto& starts = sources.starts;
  if (!sources.blends) {
    if (starts[0] != kOutside) return CopyElements(images, starts[0], output, offset, channels);
    for (int64_t c = 0; c < channels; ++c) CopyElements(fill, 0, output, offset + c, 1);
    return;
  }
  for (int64_t c = 0; c < channels; ++c) {
    const auto read = [&](int i) {
      return starts[i] == kOutside ? *fill.data<float>() : images.data<float>()[starts[i] + c];
    };
    const auto across = [&](int i) {
      return sources.column_weights[0] * read(i) + sources.column_weights[1] * read(i + 1);
    };
    output.data<float>()[offset + c] =
        sources.row_weights[0] * across(0) + sources.row_weights[1] * across(2);
  }
}

Status ProjectiveTransformShape(ShapeContext& context) {
  const PartialShape& images = context.input(0);
  context.Set(0, ResizedShape(images.dim(0), context.ShapeFromInput(2), images));
  return OkStatus();
}

Status ProjectiveTransform(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Warp warp, Warp::Read(context, context.input(0).shape()));
  const Tensor given_fill = context.num_inputs() > 3 ? context.input(3) : Tensor::Scalar(0.0F);
  THAW_REQUIRE(given_fill.rank() == 0, "fill_value must be a scalar, but has shape ",
               given_fill.shape());
  const DType dtype = warp.interpolates() ? DType::kFloat : context.output_type(0);
  const Tensor images = Convert(context.input(0), dtype);
  const Tensor fill = Convert(Convert(given_fill, context.output_type(0)), dtype);
  Tensor output(dtype, warp.output().shape());
  const double cost = 20.0 * warp.output().row_size();
  context.pool().ParallelFor(warp.rows(), cost, [&](int64_t first, int64_t last) {
    warp.ForEachPixel(first, last, [&](const WarpSources& sources, int64_t offset) {
      WriteWarpedPixel(sources, images, fill, output, offset);
    });
  });
  context.SetOutput(0, Convert(output, context.output_type(0)));
  return OkStatus();
}

// Shares each pixel's gradient among its sources. TensorFlow warps by the inverse map instead,
// which gives the same only where the map keeps to the grid of pixels.
Status ProjectiveTransformBackward(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(3), "images_shape"));
  THAW_ASSIGN_OR_RETURN(const Warp warp, Warp::Read(context, shape));
  const Tensor grads = Convert(context.input(0), DType::kDouble);
  THAW_REQUIRE(grads.shape() == warp.output().shape(), "grads must have shape ",
               warp.output().shape(), ", but has shape ", grads.shape());
  Tensor sums = Tensor::Zeros(DType::kDouble, shape);
  warp.ForEachPixel(0, warp.rows(), [&](const WarpSources& sources, int64_t offset) {
    for (int i = 0; i < 4; ++i) {
      if (sources.starts[i] == kOutside) continue;
      const double weight = sources.row_weights[i / 2] * sources.column_weights[i % 2];
      double* sum = sums.data<double>() + sources.starts[i];
      for (int64_t c = 0; c < shape[3]; ++c) sum[c] += weight * grads.data<double>()[offset + c];
    }
  });
  context.SetOutput(0, Convert(sums, context.output_type(0)));
  return OkStatus();
}

// As in TensorFlow, the maps and the fill value count as constants.
Status ProjectiveTransformGradient(GradientContext& context) {
  if (!kFloats.contains(context.input(0).dtype())) return OkStatus();
  context.Set(0, context.Op("_ImageProjectiveTransformGrad",
                            {context.gradient(), context.input(1), context.input(2),
                             context.ShapeOf(context.input(0))},
                            context.attrs()));
  return OkStatus();
}

}  // namespace

void RegisterImageTransformOps(Registry& registry) {
  constexpr std::string_view kAttrs =
      "dtype: reals; interpolation: {'NEAREST', 'BILINEAR'}; fill_mode: string = 'CONSTANT'";
  for (int version : {2, 3}) {
    registry
        .Op(Cat("ImageProjectiveTransformV", version,
                "(images: dtype, transforms: float, output_shape: int32",
                version == 3 ? ", fill_value: float" : "", ") -> (transformed_images: dtype)"))
        .Attrs(kAttrs)
        .Shape(ProjectiveTransformShape)
        .Kernel(ProjectiveTransform)
        .Gradient(ProjectiveTransformGradient);
  }
  registry
      .Op("_ImageProjectiveTransformGrad(grads: dtype, transforms: float, output_shape: int32, "
          "images_shape: int32) -> (output: dtype)")
      .Attrs(kAttrs)
      .Shape(ShapeSpelledByInput<3>)
      .Kernel(ProjectiveTransformBackward);
}

}  // namespace thaw::impl
