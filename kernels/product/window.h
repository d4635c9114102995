// The geometry of a window that slides over images: convolutions, pooling and their gradients.
#ifndef THAW_KERNELS_PRODUCT_WINDOW_H_
#define THAW_KERNELS_PRODUCT_WINDOW_H_

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/attr.h"
#include "core/thread_pool.h"
#include "kernels/product/window_axis.h"  // IWYU pragma: export

namespace thaw::impl {

// A window over one batch. A 2-D window has a depth axis of size one, so 3-D loops serve both.
struct Window {
  const WindowAxis& depth() const { return axes[0]; }
  const WindowAxis& height() const { return axes[1]; }
  const WindowAxis& width() const { return axes[2]; }
  // Each for one image.
  int64_t input_pixels() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t output_pixels() const { return axes[0].output * axes[1].output * axes[2].output; }
  int64_t taps() const { return axes[0].size * axes[1].size * axes[2].size; }
  // With the channels last, whatever the op's data format.
  Shape InputShape() const;
  Shape OutputShape(int64_t output_channels) const;

  int spatial_rank = 2;
  int64_t batch = 0;
  int64_t channels = 0;  // Of the input.
  std::array<WindowAxis, 3> axes;
};

enum class Padding : uint8_t { kValid, kSame, kExplicit };

// What an op's attributes say of its window. Lists have one entry for each spatial axis.
struct WindowAttrs {
  // Reads `padding`, and those of `data_format`, `strides`, `dilations` (or `rates`) and
  // `explicit_paddings` that the op has. `spatial_rank` is 2 or 3.
  static StatusOr<WindowAttrs> Parse(const Attrs& attrs, int spatial_rank);

  // The spatial entries of a list like `ksize`, which has a positive entry for every axis of
  // the data format, and 1 for the batch and the channels. `what` names it in errors.
  StatusOr<Shape> SpatialEntries(std::span<const int64_t> list, std::string_view what) const;

  // `input` is in the op's data format, and `sizes` are the window's.
  StatusOr<Window> Resolve(const Shape& input, const Shape& sizes) const;
  // The same for shape functions, where anything may be kUnknown, and `sizes` empty.
  // The result is in the op's data format.
  StatusOr<PartialShape> InferOutput(const PartialShape& input, const Shape& sizes,
                                     int64_t output_channels) const;

  int channel_axis() const { return channels_first ? 1 : spatial_rank + 1; }
  int first_spatial_axis() const { return channels_first ? 2 : 1; }

  // For a shape that has the channels last.
  Shape InDataFormat(Shape shape) const;
  // Between the op's data format and channels last. Both are free where those are the same.
  Tensor ToChannelsLast(const Tensor& tensor, ThreadPool& pool) const;
  Tensor FromChannelsLast(const Tensor& tensor, ThreadPool& pool) const;

  int spatial_rank = 2;
  bool channels_first = false;
  Padding padding = Padding::kValid;
  Shape strides;
  Shape dilations;
  Shape pad_before;  // Zeros unless the padding is explicit.
  Shape pad_after;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_WINDOW_H_
