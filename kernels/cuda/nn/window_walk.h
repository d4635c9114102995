// Walking over windows in device code.
#ifndef THAW_KERNELS_CUDA_NN_WINDOW_WALK_H_
#define THAW_KERNELS_CUDA_NN_WINDOW_WALK_H_

#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/nn/window_args.h"

namespace thaw::impl::gpu {

THAW_DEVICE inline bool IsInside(const WindowAxis& axis, int64_t position) {
  return position >= 0 && position < axis.input;
}

// Calls `body(tap, input_pixel)` in row-major order, leaving out the padding.
template <typename Body>
THAW_DEVICE void ForEachTap(const WindowImages& images, int64_t output_pixel, Body body) {
  const WindowAxis& depth = images.depth;
  const WindowAxis& height = images.height;
  const WindowAxis& width = images.width;
  const PixelPlace at = images.outputs.PlaceOf(output_pixel);
  const TapRange along_z(depth, at.z);
  const TapRange along_y(height, at.y);
  const TapRange along_x(width, at.x);
#pragma unroll 1
  for (int64_t z = along_z.first; z < along_z.last; ++z) {
    const int64_t plane = at.image * depth.input + depth.InputAt(at.z, z);
#pragma unroll 1
    for (int64_t y = along_y.first; y < along_y.last; ++y) {
      const int64_t row = (plane * height.input + height.InputAt(at.y, y)) * width.input;
#pragma unroll 1
      for (int64_t x = along_x.first; x < along_x.last; ++x) {
        body((z * height.size + y) * width.size + x, row + width.InputAt(at.x, x));
      }
    }
  }
}

// Calls `body(tap, output)` for the windows along one axis that have a tap on `position`.
template <typename Body>
THAW_DEVICE void ForEachCover(const WindowAxis& axis, int64_t position, Body body) {
  const int64_t padded = position + axis.pad_before;
  const int64_t beyond = padded - axis.extent();
  int64_t output = beyond < 0 ? 0 : (axis.stride == 1 ? beyond : beyond / axis.stride) + 1;
#pragma unroll 1
  for (int64_t offset = padded - output * axis.stride; offset >= 0 && output < axis.output;
       offset -= axis.stride, ++output) {
    const int64_t tap = axis.dilation == 1 ? offset : offset / axis.dilation;
    if (tap * axis.dilation == offset) body(tap, output);
  }
}

// Calls `body(tap, output_pixel, live_taps)` for the windows that cover a pixel, in their order.
// `live_taps()` counts the taps of that window that are not on the padding.
template <typename Body>
THAW_DEVICE void ForEachWindowOver(const WindowImages& images, int64_t input_pixel, Body body) {
  const WindowAxis& depth = images.depth;
  const WindowAxis& height = images.height;
  const WindowAxis& width = images.width;
  const PixelPlace at = images.inputs.PlaceOf(input_pixel);
  ForEachCover(depth, at.z, [&](int64_t tap_z, int64_t z) {
    ForEachCover(height, at.y, [&](int64_t tap_y, int64_t y) {
      const int64_t row = ((at.image * depth.output + z) * height.output + y) * width.output;
      ForEachCover(width, at.x, [&](int64_t tap_x, int64_t x) {
        body((tap_z * height.size + tap_y) * width.size + tap_x, row + x, [&] {
          return TapRange(depth, z).count() * TapRange(height, y).count() *
                 TapRange(width, x).count();
        });
      });
    });
  });
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_NN_WINDOW_WALK_H_
