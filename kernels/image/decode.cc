// The ops that decode images. Each tells the format by content, so DecodeJpeg also reads a PNG.
#include "core/io/file_kind.h"
#include "core/op.h"
#include "kernels/array/strided_view.h"
#include "kernels/image/codecs.h"
#include "kernels/image/register.h"

namespace thaw::impl {
namespace {

enum class DecodeOp : uint8_t { kImage, kJpeg, kPng, kGif, kBmp };

StatusOr<JpegOptions> ReadJpegOptions(const Attrs& attrs) {
  const int64_t ratio = attrs.Int("ratio");
  THAW_REQUIRE(ratio == 1 || ratio == 2 || ratio == 4 || ratio == 8, "ratio is ", ratio,
               ", but must be 1, 2, 4 or 8");
  return JpegOptions{.ratio = static_cast<int>(ratio),
                     .fancy_upscaling = attrs.Bool("fancy_upscaling"),
                     .accurate_dct = attrs.String("dct_method") == "INTEGER_ACCURATE",
                     .recovers_truncated = attrs.Bool("try_recover_truncated"),
                     .acceptable_fraction = attrs.Float("acceptable_fraction")};
}

// Widens uint8 to uint16, or either to floats in [0, 1].
Tensor RescalePixels(const Tensor& image, DType dtype) {
  if (image.dtype() == dtype) return image;
  Tensor result = Convert(image, dtype);
  if (dtype == DType::kUint16) {
    for (uint16_t& value : result.values<uint16_t>()) value <<= 8;
  } else {
    const float scale = image.dtype() == DType::kUint8 ? 1.0F / 255 : 1.0F / 65535;
    for (float& value : result.values<float>()) value *= scale;
  }
  return result;
}

// `window` is [top, left, height, width].
StatusOr<Tensor> CropToWindow(const Tensor& image, const Tensor& window, ThreadPool& pool) {
  THAW_REQUIRE(window.shape() == Shape({4}), "crop_window must have shape [4], but has shape ",
               window.shape());
  const Shape box = ToDims(window);
  StridedView view = StridedView::Whole(image.shape());
  for (int axis = 0; axis < 2; ++axis) {
    THAW_REQUIRE(
        box[axis] >= 0 && box[axis + 2] > 0 && box[axis] + box[axis + 2] <= image.dim(axis),
        "crop_window ", window.values<int32_t>(), " is not inside an image of shape ",
        image.shape());
    view.Narrow(axis, box[axis], box[axis + 2]);
  }
  return ReadView(image, view, pool);
}

class DecodeImageKernel final : public Kernel {
 public:
  explicit DecodeImageKernel(DecodeOp op) : op_(op) {}

  Status Prepare(PrepareContext& context) override {
    const Attrs& attrs = context.attrs();
    const int64_t channels = op_ == DecodeOp::kGif ? 3 : attrs.Int("channels");
    THAW_REQUIRE(channels == 0 || channels == 1 || channels == 3 || channels == 4, "channels is ",
                 channels, ", but must be 0, 1, 3 or 4");
    channels_ = static_cast<int>(channels);
    if (op_ == DecodeOp::kImage) animates_ = attrs.Bool("expand_animations");
    if (op_ == DecodeOp::kJpeg) {
      THAW_ASSIGN_OR_RETURN(jpeg_, ReadJpegOptions(attrs));
    }
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& contents = context.input(0);
    THAW_REQUIRE(contents.rank() == 0, "contents must be a scalar, but has shape ",
                 contents.shape());
    const DType dtype = context.output_type(0);
    THAW_ASSIGN_OR_RETURN(Tensor image, Decode(contents.scalar<std::string>(), dtype));
    if (op_ == DecodeOp::kGif && image.rank() == 3) {
      image = image.Reshaped({1, image.dim(0), image.dim(1), image.dim(2)});
    }
    if (context.num_inputs() > 1) {
      THAW_ASSIGN_OR_RETURN(image, CropToWindow(image, context.input(1), context.pool()));
    }
    context.SetOutput(0, RescalePixels(image, dtype));
    return OkStatus();
  }

 private:
  StatusOr<Tensor> Decode(std::string_view file, DType dtype) const {
    if (file.starts_with("BM")) {
      THAW_REQUIRE(op_ == DecodeOp::kImage || op_ == DecodeOp::kBmp,
                   "this is a BMP image, which only DecodeBmp and DecodeImage read");
      return DecodeBmpFile(file, channels_);
    }
    THAW_REQUIRE(op_ != DecodeOp::kBmp, "this is not a BMP image");
    if (file.starts_with("\xff\xd8\xff")) return DecodeJpegFile(file, channels_, jpeg_);
    if (file.starts_with("\x89PNG\r\n\x1a\n")) {
      return DecodePngFile(file, channels_, dtype == DType::kUint8 ? dtype : DType::kUint16);
    }
    THAW_REQUIRE(file.starts_with("GIF8"), "these ", Count(std::ssize(file), "byte"),
                 " are not a JPEG, PNG, GIF or BMP image", WhatItIsInstead(file));
    return DecodeGif(file);
  }

  StatusOr<Tensor> DecodeGif(std::string_view file) const {
    THAW_REQUIRE(channels_ == 0 || channels_ == 3, "a GIF image cannot be read with ",
                 Count(channels_, "channel"));
    THAW_ASSIGN_OR_RETURN(Tensor frames, DecodeGifFile(file, animates_));
    if (op_ == DecodeOp::kGif || (op_ == DecodeOp::kImage && animates_)) return frames;
    THAW_REQUIRE(frames.dim(0) == 1, "this GIF image has ", frames.dim(0),
                 " frames, which only DecodeGif and DecodeImage read");
    return frames.Row(0);
  }

  DecodeOp op_;
  int channels_ = 0;
  bool animates_ = true;
  JpegOptions jpeg_;
};

Status DecodedImageShape(ShapeContext& context) {
  const Attrs& attrs = context.attrs();
  if (attrs.Has("expand_animations") && attrs.Bool("expand_animations")) return OkStatus();
  const int64_t channels = attrs.Int("channels");
  context.Set(0, {kUnknown, kUnknown, channels > 0 ? channels : kUnknown});
  return OkStatus();
}

Status DecodedGifShape(ShapeContext& context) {
  context.Set(0, {kUnknown, kUnknown, kUnknown, 3});
  return OkStatus();
}

}  // namespace

void RegisterImageDecodeOps(Registry& registry) {
  const auto decoder = [&](std::string_view signature, DecodeOp which) {
    OpBuilder op = registry.Op(signature);
    op.Attrs("channels: int = 0").Shape(DecodedImageShape).Kernel<DecodeImageKernel>(which);
    return op;
  };
  constexpr std::string_view kJpegAttrs =
      "ratio: int = 1; fancy_upscaling: bool = true; try_recover_truncated: bool = false; "
      "acceptable_fraction: float = 1; dct_method: {'', 'INTEGER_FAST', 'INTEGER_ACCURATE'} = ''";
  decoder("DecodeImage(contents: string) -> (image: dtype)", DecodeOp::kImage)
      .Attrs("dtype: {uint8, uint16, float} = uint8; expand_animations: bool = true");
  decoder("DecodeJpeg(contents: string) -> (image: uint8)", DecodeOp::kJpeg).Attrs(kJpegAttrs);
  decoder("DecodeAndCropJpeg(contents: string, crop_window: int32) -> (image: uint8)",
          DecodeOp::kJpeg)
      .Attrs(kJpegAttrs);
  decoder("DecodePng(contents: string) -> (image: dtype)", DecodeOp::kPng)
      .Attrs("dtype: {uint8, uint16} = uint8");
  decoder("DecodeBmp(contents: string) -> (image: uint8)", DecodeOp::kBmp);
  registry.Op("DecodeGif(contents: string) -> (image: uint8)")
      .Shape(DecodedGifShape)
      .Kernel<DecodeImageKernel>(DecodeOp::kGif);
}

}  // namespace thaw::impl
