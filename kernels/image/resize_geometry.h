#ifndef THAW_KERNELS_IMAGE_RESIZE_GEOMETRY_H_
#define THAW_KERNELS_IMAGE_RESIZE_GEOMETRY_H_

#include "core/kernel.h"
#include "kernels/image/resize_axis.h"  // IWYU pragma: export

namespace thaw::impl {

using FilterMethod = AxisFilter (ResizeAxis::*)() const;

// A resize from `input` to `output`. A gradient flows the other way.
struct ResizeGeometry {
  ResizeAxis vertical() const { return {input.height, output.height, grid}; }
  ResizeAxis horizontal() const { return {input.width, output.width, grid}; }
  // Makes the weights of ResizeAxis::Area add up to one.
  float area_gain() const { return 1 / (vertical().scale() * horizontal().scale()); }

  ImageSizes input;
  ImageSizes output;
  PixelGrid grid = PixelGrid::kTopLeft;
};

// For the ops whose inputs are images and a size.
StatusOr<ResizeGeometry> ReadResize(const KernelContext& context);
// For those whose inputs are a gradient and the original images.
StatusOr<ResizeGeometry> ReadResizeGradient(const KernelContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_IMAGE_RESIZE_GEOMETRY_H_
