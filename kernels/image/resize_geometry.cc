#include "kernels/image/resize_geometry.h"

namespace thaw::impl {
namespace {

StatusOr<PixelGrid> PixelGridOf(const Attrs& attrs) {
  const bool half_pixels = attrs.Has("half_pixel_centers") && attrs.Bool("half_pixel_centers");
  if (!attrs.Bool("align_corners"))
    return half_pixels ? PixelGrid::kHalfPixels : PixelGrid::kTopLeft;
  THAW_REQUIRE(!half_pixels, "align_corners and half_pixel_centers cannot both be true");
  return PixelGrid::kCorners;
}

}  // namespace

StatusOr<ResizeGeometry> ReadResize(const KernelContext& context) {
  ResizeGeometry resize;
  THAW_ASSIGN_OR_RETURN(resize.grid, PixelGridOf(context.attrs()));
  THAW_ASSIGN_OR_RETURN(resize.input, ImageSizes::Of(context.input(0).shape(), "images"));
  THAW_REQUIRE(resize.input.channels > 0, "images must have at least one channel");
  THAW_ASSIGN_OR_RETURN(resize.output, resize.input.ResizedTo(context.input(1), "size"));
  return resize;
}

StatusOr<ResizeGeometry> ReadResizeGradient(const KernelContext& context) {
  const Tensor& grads = context.input(0);
  ResizeGeometry resize;
  THAW_ASSIGN_OR_RETURN(resize.grid, PixelGridOf(context.attrs()));
  THAW_ASSIGN_OR_RETURN(resize.output, ImageSizes::Of(grads.shape(), "grads"));
  THAW_ASSIGN_OR_RETURN(resize.input, ImageSizes::Of(context.input(1).shape(), "original_image"));
  THAW_REQUIRE(
      resize.input.batch == resize.output.batch && resize.input.channels == resize.output.channels,
      "grads ", grads.shape(), " and original_image ", resize.input.shape(),
      " must have the same batch size and channels");
  return resize;
}

}  // namespace thaw::impl
