// Sampling boxes of images at one size, and the gradients of that.
#include "core/op.h"
#include "kernels/image/register.h"
#include "kernels/image/sampling.h"

namespace thaw::impl {
namespace {

// The samples of one axis of a box. Those outside the image are absent.
using CropSamples = std::vector<std::optional<LinearSample>>;

enum class CropMethod : uint8_t { kBilinear, kNearest, kBoxGradient };

// How far a sample moves, in pixels, for each step along the crop of a box of length 1.
float CropStep(int64_t image_size, int64_t crop_size) {
  return crop_size > 1 ? static_cast<float>(image_size - 1) / static_cast<float>(crop_size - 1) : 0;
}

// `start` and `end` are 0 at the first pixel and 1 at the last.
CropSamples SampleBoxAxis(float start, float end, int64_t image_size, int64_t crop_size,
                          CropMethod method) {
  const auto last = static_cast<float>(image_size - 1);
  // TensorFlow's gradient rounds in another order, which decides whether an edge is inside.
  const float step = method == CropMethod::kBoxGradient
                         ? (end - start) * CropStep(image_size, crop_size)
                         : (end - start) * last / static_cast<float>(crop_size - 1);
  CropSamples samples(crop_size);
  for (int64_t i = 0; i < crop_size; ++i) {
    const float at =
        crop_size > 1 ? start * last + static_cast<float>(i) * step : 0.5F * (start + end) * last;
    if (at >= 0 && at <= last) {
      samples[i] =
          LinearSample::At(method == CropMethod::kNearest ? std::round(at) : at, image_size);
    }
  }
  return samples;
}

// The checked arguments that the three ops share.
struct CropBoxes {
  CropSamples Rows(int64_t box) const {
    return SampleBoxAxis(corners[4 * box], corners[4 * box + 2], images.height, crops.height,
                         method);
  }
  CropSamples Columns(int64_t box) const {
    return SampleBoxAxis(corners[4 * box + 1], corners[4 * box + 3], images.width, crops.width,
                         method);
  }

  ImageSizes images;
  ImageSizes crops;
  CropMethod method;
  const float* corners;
  const int32_t* image_of;
};

// `boxes_input` is followed by `box_ind`. Only the height and width of `crops` are used.
StatusOr<CropBoxes> ReadCropBoxes(const KernelContext& context, int boxes_input,
                                  const ImageSizes& images, const ImageSizes& crops) {
  const Tensor& boxes = context.input(boxes_input);
  const Tensor& box_ind = context.input(boxes_input + 1);
  const int64_t count = box_ind.size();
  THAW_REQUIRE((count == 0 && boxes.size() == 0) ||
                   (box_ind.rank() == 1 && boxes.shape() == Shape({count, 4})),
               "boxes and box_ind must have shapes [n,4] and [n], but have ", boxes.shape(),
               " and ", box_ind.shape());
  for (float corner : boxes.values<float>()) {
    THAW_REQUIRE(std::isfinite(corner), "boxes holds ", corner, ", which is not finite");
  }
  for (int32_t index : box_ind.values<int32_t>()) {
    if (index < 0 || index >= images.batch) {
      return OutOfRange("box_ind holds ", index, ", which is not in [0, ", images.batch, ")");
    }
  }
  const bool is_nearest = context.attrs().String("method") == "nearest";
  return CropBoxes{.images = images,
                   .crops = {count, crops.height, crops.width, images.channels},
                   .method = is_nearest ? CropMethod::kNearest : CropMethod::kBilinear,
                   .corners = boxes.data<float>(),
                   .image_of = box_ind.data<int32_t>()};
}

// For the gradients, whose input 0 has the shape of the crops.
StatusOr<CropBoxes> ReadGradientBoxes(const KernelContext& context, int boxes_input,
                                      const Shape& image_shape) {
  const Shape& shape = context.input(0).shape();
  THAW_ASSIGN_OR_RETURN(const ImageSizes images, ImageSizes::Of(image_shape, "the image"));
  THAW_ASSIGN_OR_RETURN(const ImageSizes crops, ImageSizes::Of(shape, "grads"));
  THAW_ASSIGN_OR_RETURN(const CropBoxes boxes, ReadCropBoxes(context, boxes_input, images, crops));
  THAW_REQUIRE(shape == boxes.crops.shape(), "grads must have shape ", boxes.crops.shape(),
               ", but has shape ", shape);
  return boxes;
}

// The channels of the four pixels around a sample.
struct PixelQuad {
  PixelQuad(const float* image, const ImageSizes& sizes, const LinearSample& y,
            const LinearSample& x)
      : top_left(image + (y.lower * sizes.width + x.lower) * sizes.channels),
        top_right(image + (y.lower * sizes.width + x.upper) * sizes.channels),
        bottom_left(image + (y.upper * sizes.width + x.lower) * sizes.channels),
        bottom_right(image + (y.upper * sizes.width + x.upper) * sizes.channels) {}

  const float* top_left;
  const float* top_right;
  const float* bottom_left;
  const float* bottom_right;
};

void CropOneBox(const CropBoxes& boxes, int64_t box, const float* image, float outside,
                float* __restrict to) {
  const int64_t channels = boxes.images.channels;
  const CropSamples columns = boxes.Columns(box);
  for (const auto& y : boxes.Rows(box)) {
    for (const auto& x : columns) {
      if (!y || !x) {
        to = std::fill_n(to, channels, outside);
        continue;
      }
      const PixelQuad quad(image, boxes.images, *y, *x);
      if (boxes.method == CropMethod::kNearest) {
        to = std::copy_n(quad.top_left, channels, to);
        continue;
      }
      for (int64_t c = 0; c < channels; ++c) {
        *to++ = Lerp(Lerp(quad.top_left[c], quad.top_right[c], x->fraction),
                     Lerp(quad.bottom_left[c], quad.bottom_right[c], x->fraction), y->fraction);
      }
    }
  }
}

Status CropAndResizeShape(ShapeContext& context) {
  const int64_t count = context.input(2).rank() == 1 ? context.input(2).dim(0) : kUnknown;
  context.Set(0, ResizedShape(count, context.ShapeFromInput(3), context.input(0)));
  return OkStatus();
}

Status CropAndResize(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const ImageSizes sizes, ImageSizes::Of(context.input(0).shape(), "image"));
  THAW_ASSIGN_OR_RETURN(const ImageSizes crops, sizes.ResizedTo(context.input(3), "crop_size"));
  THAW_ASSIGN_OR_RETURN(const CropBoxes boxes, ReadCropBoxes(context, 1, sizes, crops));
  Tensor& output = context.Allocate(0, boxes.crops.shape());
  if (output.size() == 0) return OkStatus();
  const Tensor images = Convert(context.input(0), DType::kFloat);
  const float outside = context.attrs().Float("extrapolation_value");
  const int64_t crop_size = crops.image_size();
  context.pool().ParallelFor(boxes.crops.batch, 3.0 * crop_size, [&](int64_t first, int64_t last) {
    for (int64_t box = first; box < last; ++box) {
      CropOneBox(boxes, box, images.data<float>() + boxes.image_of[box] * sizes.image_size(),
                 outside, output.data<float>() + box * crop_size);
    }
  });
  return OkStatus();
}

AxisFilter CropFilter(const CropSamples& samples, CropMethod method) {
  AxisFilter filter;
  for (const auto& sample : samples) {
    filter.AddPixel();
    if (!sample) continue;
    if (method == CropMethod::kNearest) {
      filter.AddTap(sample->lower, 1);
    } else {
      filter.AddTaps(*sample);
    }
  }
  return filter;
}

Status CropAndResizeGradImage(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(3), "image_size"));
  THAW_ASSIGN_OR_RETURN(const CropBoxes boxes, ReadGradientBoxes(context, 1, shape));
  Tensor& sums = context.SetOutput(0, Tensor::Zeros(context.output_type(0), shape));
  if (sums.size() == 0) return OkStatus();
  for (int64_t box = 0; box < boxes.crops.batch; ++box) {
    SpreadGradient(context.input(0).Row(box), CropFilter(boxes.Rows(box), boxes.method),
                   CropFilter(boxes.Columns(box), boxes.method), sums, boxes.image_of[box]);
  }
  return OkStatus();
}

// Shares the gradient of one sample's position between the two edges of its box on that axis.
void AddToEdges(float gradient, int64_t pixel, int64_t image_size, int64_t crop_size, float& start,
                float& end) {
  const auto last = static_cast<float>(image_size - 1);
  const float share =
      crop_size > 1 ? static_cast<float>(pixel) * CropStep(image_size, crop_size) : last / 2;
  start += gradient * (last - share);
  end += gradient * share;
}

void AddBoxGradient(const CropBoxes& boxes, int64_t box, const float* image, const float* grads,
                    float* edges) {
  const ImageSizes& sizes = boxes.images;
  const CropSamples rows = boxes.Rows(box);
  const CropSamples columns = boxes.Columns(box);
  for (int64_t i = 0; i < boxes.crops.height; ++i) {
    for (int64_t j = 0; j < boxes.crops.width; ++j, grads += sizes.channels) {
      const auto& y = rows[i];
      const auto& x = columns[j];
      if (!y || !x) continue;
      const PixelQuad q(image, sizes, *y, *x);
      float down = 0;
      float across = 0;
      for (int64_t c = 0; c < sizes.channels; ++c) {
        down += grads[c] * Lerp(q.bottom_left[c] - q.top_left[c],
                                q.bottom_right[c] - q.top_right[c], x->fraction);
        across += grads[c] * Lerp(q.top_right[c] - q.top_left[c],
                                  q.bottom_right[c] - q.bottom_left[c], y->fraction);
      }
      AddToEdges(down, i, sizes.height, boxes.crops.height, edges[0], edges[2]);
      AddToEdges(across, j, sizes.width, boxes.crops.width, edges[1], edges[3]);
    }
  }
}

Status CropAndResizeGradBoxesShape(ShapeContext& context) {
  context.Set(0, {context.input(0).dim(0), 4});
  return OkStatus();
}

Status CropAndResizeGradBoxes(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(CropBoxes boxes, ReadGradientBoxes(context, 2, context.input(1).shape()));
  boxes.method = CropMethod::kBoxGradient;
  const Tensor images = Convert(context.input(1), DType::kFloat);
  Tensor& output = context.SetOutput(0, Tensor::Zeros(DType::kFloat, {boxes.crops.batch, 4}));
  if (images.size() == 0) return OkStatus();
  for (int64_t box = 0; box < boxes.crops.batch; ++box) {
    AddBoxGradient(boxes, box,
                   images.data<float>() + boxes.image_of[box] * boxes.images.image_size(),
                   context.input(0).data<float>() + box * boxes.crops.image_size(),
                   output.data<float>() + 4 * box);
  }
  return OkStatus();
}

// As in TensorFlow, the boxes get the gradient of bilinear sampling whatever the method.
Status CropAndResizeGradient(GradientContext& context) {
  const Term dy = context.gradient();
  const Term image = context.input(0);
  const Term boxes = context.input(1);
  const Term box_ind = context.input(2);
  if (kFloats.contains(image.dtype())) {
    context.Set(0, context.Op("CropAndResizeGradImage",
                              {dy, boxes, box_ind, context.ShapeOf(image)}, context.attrs()));
  }
  context.Set(1, context.Op("CropAndResizeGradBoxes", {dy, image, boxes, box_ind}));
  return OkStatus();
}

}  // namespace

void RegisterImageCropOps(Registry& registry) {
  constexpr std::string_view kMethod = "method: {'bilinear', 'nearest'} = 'bilinear'";
  registry
      .Op("CropAndResize(image: T, boxes: float, box_ind: int32, crop_size: int32) -> "
          "(crops: float)")
      .Attrs("T: reals; extrapolation_value: float = 0")
      .Attrs(kMethod)
      .Shape(CropAndResizeShape)
      .Kernel(CropAndResize)
      .Gradient(CropAndResizeGradient);
  registry
      .Op("CropAndResizeGradImage(grads: float, boxes: float, box_ind: int32, image_size: int32) "
          "-> (output: T)")
      .Attrs("T: floats")
      .Attrs(kMethod)
      .Shape(ShapeSpelledByInput<3>)
      .Kernel(CropAndResizeGradImage)
      .ComputeAs("T", WidenHalves);
  registry
      .Op("CropAndResizeGradBoxes(grads: float, image: T, boxes: float, box_ind: int32) -> "
          "(output: float)")
      .Attrs("T: reals; method: {'bilinear'} = 'bilinear'")
      .Shape(CropAndResizeGradBoxesShape)
      .Kernel(CropAndResizeGradBoxes);
}

}  // namespace thaw::impl
