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

class ImageWarper {
 public:
  // `images`, `fill` and the output have one dtype, which is float where it interpolates.
  ImageWarper(const Tensor& images, const ImageSizes& sizes, const Tensor& fill, EdgeRule edge_rule,
              bool interpolates)
      : images_(images),
        sizes_(sizes),
        fill_(fill),
        edge_rule_(edge_rule),
        interpolates_(interpolates) {}

  // Writes the output pixel (x, y) of an image at `offset`.
  void Warp(int64_t image, const float* map, float x, float y, Tensor& output,
            int64_t offset) const {
    const float scale = map[6] * x + map[7] * y + 1;
    if (scale == 0) return CopyPixel(kOutside, output, offset);
    const float column = edge_rule_((map[0] * x + map[1] * y + map[2]) / scale, sizes_.width);
    const float row = edge_rule_((map[3] * x + map[4] * y + map[5]) / scale, sizes_.height);
    if (interpolates_) return Interpolate(image, row, column, output.data<float>() + offset);
    CopyPixel(Find(image, std::round(row), std::round(column)), output, offset);
  }

 private:
  static constexpr int64_t kOutside = -1;

  // Where a pixel starts, given whole numbers.
  int64_t Find(int64_t image, double row, double column) const {
    const bool is_inside = row >= 0 && row < sizes_.height && column >= 0 && column < sizes_.width;
    if (!is_inside) return kOutside;
    return image * sizes_.image_size() + static_cast<int64_t>(row) * sizes_.row_size() +
           static_cast<int64_t>(column) * sizes_.channels;
  }

  void CopyPixel(int64_t start, Tensor& output, int64_t offset) const {
    if (start != kOutside) return CopyElements(images_, start, output, offset, sizes_.channels);
    for (int64_t c = 0; c < sizes_.channels; ++c) CopyElements(fill_, 0, output, offset + c, 1);
  }

  void Interpolate(int64_t image, float y, float x, float* to) const {
    const float top = std::floor(y);
    const float left = std::floor(x);
    const std::array<int64_t, 4> starts = {Find(image, top, left), Find(image, top, left + 1),
                                           Find(image, top + 1, left),
                                           Find(image, top + 1, left + 1)};
    for (int64_t c = 0; c < sizes_.channels; ++c) {
      const auto read = [&](int i) {
        return starts[i] == kOutside ? *fill_.data<float>() : images_.data<float>()[starts[i] + c];
      };
      const auto across = [&](int i) {
        return (left + 1 - x) * read(i) + (x - left) * read(i + 1);
      };
      to[c] = (top + 1 - y) * across(0) + (y - top) * across(2);
    }
  }

  const Tensor& images_;
  ImageSizes sizes_;
  const Tensor& fill_;
  EdgeRule edge_rule_;
  bool interpolates_;
};

Status ProjectiveTransformShape(ShapeContext& context) {
  const PartialShape& images = context.input(0);
  context.Set(0, ResizedShape(images.dim(0), context.ShapeFromInput(2), images));
  return OkStatus();
}

Status ProjectiveTransform(KernelContext& context) {
  constexpr int64_t kMapSize = 8;
  const Shape& shape = context.input(0).shape();
  const Tensor& maps = context.input(1);
  THAW_REQUIRE(shape.rank() == 4, "images must have 4 axes, but has shape ", shape);
  const ImageSizes input{shape[0], shape[1], shape[2], shape[3]};
  THAW_ASSIGN_OR_RETURN(const ImageSizes sizes, input.ResizedTo(context.input(2), "output_shape"));
  THAW_REQUIRE(maps.shape() == Shape({1, kMapSize}) || maps.shape() == Shape({shape[0], kMapSize}),
               "transforms must have shape [1,8] or [", shape[0], ",8], but has ", maps.shape());
  const Tensor given_fill = context.num_inputs() > 3 ? context.input(3) : Tensor::Scalar(0.0F);
  THAW_REQUIRE(given_fill.rank() == 0, "fill_value must be a scalar, but has shape ",
               given_fill.shape());
  THAW_ASSIGN_OR_RETURN(const EdgeRule edge_rule, EdgeRuleOf(context.attrs().String("fill_mode")));

  const bool interpolates = context.attrs().String("interpolation") == "BILINEAR";
  const DType dtype = interpolates ? DType::kFloat : context.output_type(0);
  const Tensor images = Convert(context.input(0), dtype);
  const Tensor fill = Convert(Convert(given_fill, context.output_type(0)), dtype);
  const ImageWarper warper(images, input, fill, edge_rule, interpolates);
  Tensor output(dtype, sizes.shape());
  const int64_t rows = output.size() == 0 ? 0 : sizes.batch * sizes.height;
  context.pool().ParallelFor(rows, 20.0 * sizes.row_size(), [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      const int64_t image = row / sizes.height;
      const float* map = maps.data<float>() + (maps.dim(0) > 1 ? image * kMapSize : 0);
      for (int64_t x = 0; x < sizes.width; ++x) {
        warper.Warp(image, map, static_cast<float>(x), static_cast<float>(row % sizes.height),
                    output, (row * sizes.width + x) * sizes.channels);
      }
    }
  });
  context.SetOutput(0, Convert(output, context.output_type(0)));
  return OkStatus();
}

}  // namespace

void RegisterImageTransformOps(Registry& registry) {
  for (int version : {2, 3}) {
    registry
        .Op(Cat("ImageProjectiveTransformV", version,
                "(images: dtype, transforms: float, output_shape: int32",
                version == 3 ? ", fill_value: float" : "", ") -> (transformed_images: dtype)"))
        .Attrs("dtype: reals; interpolation: {'NEAREST', 'BILINEAR'}")
        .Attrs("fill_mode: string = 'CONSTANT'")
        .Shape(ProjectiveTransformShape)
        .Kernel(ProjectiveTransform);
  }
}

}  // namespace thaw::impl
