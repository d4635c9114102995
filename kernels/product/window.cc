#include "kernels/product/window.h"

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "kernels/array/transpose.h"

namespace thaw::impl {
namespace {

// Keeps the arithmetic on strides, dilations and paddings far from overflow.
constexpr int64_t kLargestWindowEntry = std::numeric_limits<int32_t>::max();

Status ParseExplicitPadding(const std::vector<int64_t>& pads, WindowAttrs& window) {
  if (window.padding != Padding::kExplicit) {
    THAW_REQUIRE(pads.empty(), "explicit_paddings is ", pads, ", but the padding is not EXPLICIT");
    return OkStatus();
  }
  const int entries = 2 * (window.spatial_rank + 2);
  THAW_REQUIRE(std::ssize(pads) == entries, "explicit_paddings must have ", entries,
               " entries, but is ", pads);
  for (const int64_t pad : pads) {
    THAW_REQUIRE(pad >= 0 && pad <= kLargestWindowEntry, "explicit_paddings ", pads,
                 " has an entry out of range");
  }
  for (const int axis : {0, window.channel_axis()}) {
    THAW_REQUIRE(pads[2 * axis] == 0 && pads[2 * axis + 1] == 0,
                 "the batch and the channels cannot be padded, but explicit_paddings is ", pads);
  }
  for (int i = 0; i < window.spatial_rank; ++i) {
    window.pad_before[i] = pads[2 * (window.first_spatial_axis() + i)];
    window.pad_after[i] = pads[2 * (window.first_spatial_axis() + i) + 1];
  }
  return OkStatus();
}

Status ResolveAxis(const WindowAttrs& attrs, int index, int64_t input, int64_t size,
                   WindowAxis& axis) {
  THAW_REQUIRE(size > 0 && size <= kLargestWindowEntry, "a window cannot have size ", size);
  axis = {.input = input,
          .size = size,
          .stride = attrs.strides[index],
          .dilation = attrs.dilations[index],
          .pad_before = attrs.pad_before[index],
          .pad_after = attrs.pad_after[index]};
  if (attrs.padding == Padding::kSame) {
    axis.output = (input + axis.stride - 1) / axis.stride;
    const int64_t pad =
        std::max<int64_t>(0, (axis.output - 1) * axis.stride + axis.extent() - input);
    axis.pad_before = pad / 2;
    axis.pad_after = pad - axis.pad_before;
  } else {
    const int64_t padded = input + axis.pad_before + axis.pad_after;
    axis.output = (padded - axis.extent() + axis.stride) / axis.stride;
  }
  THAW_REQUIRE(axis.output >= 0, "a window that spans ", axis.extent(),
               " does not fit in an input of size ", input);
  return OkStatus();
}

Shape ImageShape(const Window& window, int64_t WindowAxis::*size, int64_t channels) {
  Shape shape = {window.batch};
  for (int i = 3 - window.spatial_rank; i < 3; ++i) shape.push_back(window.axes[i].*size);
  shape.push_back(channels);
  return shape;
}

}  // namespace

Shape Window::InputShape() const { return ImageShape(*this, &WindowAxis::input, channels); }

Shape Window::OutputShape(int64_t output_channels) const {
  return ImageShape(*this, &WindowAxis::output, output_channels);
}

StatusOr<WindowAttrs> WindowAttrs::Parse(const Attrs& attrs, int spatial_rank) {
  WindowAttrs window = {.spatial_rank = spatial_rank};
  window.strides = window.dilations = Shape::Filled(spatial_rank, 1);
  window.pad_before = window.pad_after = Shape::Filled(spatial_rank, 0);
  if (attrs.Has("data_format")) {
    const std::string& format = attrs.String("data_format");
    if (format == "NCHW_VECT_C") return Unimplemented("the data format NCHW_VECT_C");
    window.channels_first = format.starts_with("NC") || format == "CHANNELS_FIRST";
  }
  const std::string& padding = attrs.String("padding");
  if (padding == "SAME") window.padding = Padding::kSame;
  if (padding == "EXPLICIT") window.padding = Padding::kExplicit;

  if (attrs.Has("strides")) {
    THAW_ASSIGN_OR_RETURN(window.strides, window.SpatialEntries(attrs.Ints("strides"), "strides"));
  }
  for (const std::string_view name : {"dilations", "rates"}) {
    if (!attrs.Has(name)) continue;
    THAW_ASSIGN_OR_RETURN(window.dilations, window.SpatialEntries(attrs.Ints(name), name));
  }
  if (attrs.Has("explicit_paddings")) {
    THAW_RETURN_IF_ERROR(ParseExplicitPadding(attrs.Ints("explicit_paddings"), window));
  }
  return window;
}

StatusOr<Shape> WindowAttrs::SpatialEntries(std::span<const int64_t> list,
                                            std::string_view what) const {
  THAW_REQUIRE(std::ssize(list) == spatial_rank + 2, what, " must have ", spatial_rank + 2,
               " entries, but is ", list);
  for (const int64_t entry : list) {
    THAW_REQUIRE(entry > 0 && entry <= kLargestWindowEntry, what,
                 " must be positive 32-bit numbers, but is ", list);
  }
  if (list[0] != 1 || list[channel_axis()] != 1) {
    return Unimplemented(what, " must be 1 for the batch and the channels, but is ", list);
  }
  return Shape(list.subspan(first_spatial_axis(), spatial_rank));
}

StatusOr<Window> WindowAttrs::Resolve(const Shape& input, const Shape& sizes) const {
  THAW_REQUIRE(input.rank() == spatial_rank + 2, "the input must have rank ", spatial_rank + 2,
               ", but has shape ", input);
  THAW_REQUIRE(sizes.rank() == spatial_rank, "the window must have ", spatial_rank,
               " sizes, but has ", sizes);
  Window window = {
      .spatial_rank = spatial_rank, .batch = input[0], .channels = input[channel_axis()]};
  for (int i = 0; i < spatial_rank; ++i) {
    THAW_RETURN_IF_ERROR(ResolveAxis(*this, i, input[first_spatial_axis() + i], sizes[i],
                                     window.axes[3 - spatial_rank + i]));
  }
  return window;
}

StatusOr<PartialShape> WindowAttrs::InferOutput(const PartialShape& input, const Shape& sizes,
                                                int64_t output_channels) const {
  THAW_REQUIRE(!input.has_rank() || input.rank() == spatial_rank + 2, "the input must have rank ",
               spatial_rank + 2, ", but has shape ", input);
  Shape output = Shape::Filled(spatial_rank + 2, kUnknown);
  output[0] = input.dim(0);
  output[channel_axis()] = output_channels;
  for (int i = 0; i < spatial_rank; ++i) {
    const int64_t length = input.dim(first_spatial_axis() + i);
    int64_t size = i < sizes.rank() ? sizes[i] : kUnknown;
    if (size == kUnknown && padding == Padding::kSame) size = 1;  // It makes no difference.
    if (length == kUnknown || size == kUnknown) continue;
    WindowAxis axis;
    THAW_RETURN_IF_ERROR(ResolveAxis(*this, i, length, size, axis));
    output[first_spatial_axis() + i] = axis.output;
  }
  return PartialShape(output);
}

Shape WindowAttrs::InDataFormat(Shape shape) const {
  if (channels_first) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

Tensor WindowAttrs::ToChannelsLast(const Tensor& tensor, ThreadPool& pool) const {
  if (!channels_first) return tensor;
  return Transposed(tensor, spatial_rank == 2 ? Shape{0, 2, 3, 1} : Shape{0, 2, 3, 4, 1}, pool);
}

Tensor WindowAttrs::FromChannelsLast(const Tensor& tensor, ThreadPool& pool) const {
  if (!channels_first) return tensor;
  return Transposed(tensor, spatial_rank == 2 ? Shape{0, 3, 1, 2} : Shape{0, 4, 1, 2, 3}, pool);
}

}  // namespace thaw::impl
