// Windows that are copied out whole, and grey-scale dilation.
#include <limits>

#include "core/op.h"
#include "kernels/nn/ops.h"
#include "kernels/nn/taps.h"

namespace thaw::impl {
namespace {

Status ExtractImagePatchesShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(context.attrs(), 2));
  THAW_ASSIGN_OR_RETURN(const Shape sizes,
                        attrs.SpatialEntries(context.attrs().Ints("ksizes"), "ksizes"));
  int64_t depth = context.input(0).dim(3);
  if (depth != kUnknown) depth = Shape{sizes[0], sizes[1], depth}.num_elements();
  THAW_ASSIGN_OR_RETURN(PartialShape shape, attrs.InferOutput(context.input(0), sizes, depth));
  context.Set(0, std::move(shape));
  return OkStatus();
}

Status ExtractImagePatches(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(context.attrs(), 2));
  THAW_ASSIGN_OR_RETURN(const Shape sizes,
                        attrs.SpatialEntries(context.attrs().Ints("ksizes"), "ksizes"));
  THAW_ASSIGN_OR_RETURN(const Window window, attrs.Resolve(context.input(0).shape(), sizes));
  const int64_t depth = Shape{window.taps(), window.channels}.num_elements();
  const Tensor& output = context.Allocate(0, window.OutputShape(depth));
  if (output.size() == 0) return OkStatus();
  Tensor patches = output.Reshaped({output.size() / depth, depth});
  GatherPatches(context.input(0), window, {0, window.channels}, 0, patches, context.pool());
  return OkStatus();
}

Status DilationShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(context.attrs(), 2));
  const PartialShape& filter = context.input(1);
  THAW_ASSIGN_OR_RETURN(
      PartialShape shape,
      attrs.InferOutput(context.input(0), {filter.dim(0), filter.dim(1)}, context.input(0).dim(3)));
  context.Set(0, std::move(shape));
  return OkStatus();
}

// Sums wrap, and an empty window has the lowest value, in the data's own type. So this is
// compiled for each integer type.
template <typename T>
void DilatePixel(const PlacedWindow& placed, const T* input, const T* filter, int64_t channels,
                 T* output) {
  std::fill_n(output, channels, std::numeric_limits<T>::lowest());
  placed.ForEachTap([&](int64_t tap, int64_t pixel) {
    for (int64_t c = 0; c < channels; ++c) {
      output[c] = std::max<T>(output[c], input[pixel * channels + c] + filter[tap * channels + c]);
    }
  });
}

Status Dilation(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Tensor& filter = context.input(1);
  THAW_REQUIRE(input.rank() == 4 && filter.rank() == 3 && filter.dim(2) == input.dim(3),
               "the input must be [batch, height, width, channels] and the filter [height, width, "
               "channels], but they are ",
               input.shape(), " and ", filter.shape());
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(context.attrs(), 2));
  THAW_ASSIGN_OR_RETURN(const Window window,
                        attrs.Resolve(input.shape(), filter.shape().Slice(0, 2)));
  Tensor& output = context.Allocate(0, window.OutputShape(window.channels));
  if (output.size() == 0) return OkStatus();
  return Dispatch<kReals - kHalves>(input.dtype(), [&]<typename T>() {
    const int64_t channels = window.channels;
    context.pool().ParallelFor(
        output.size() / channels, filter.size(), [&](int64_t i, int64_t end) {
          for (; i < end; ++i) {
            DilatePixel(PlacedWindow(window, i), input.data<T>(), filter.data<T>(), channels,
                        output.data<T>() + i * channels);
          }
        });
  });
}

}  // namespace

void RegisterPatchOps(Registry& registry) {
  constexpr std::string_view kWindow =
      "strides: list(int) >= 4; rates: list(int) >= 4; padding: {'SAME', 'VALID'}";
  registry.Op("ExtractImagePatches(images: T) -> (patches: T)")
      .Attrs("T: {numbers, bool}; ksizes: list(int) >= 4")
      .Attrs(kWindow)
      .Shape(ExtractImagePatchesShape)
      .Kernel(ExtractImagePatches);
  registry.Op("Dilation2D(input: T, filter: T) -> (output: T)")
      .Attrs("T: reals")
      .Attrs(kWindow)
      .Shape(DilationShape)
      .Kernel(Dilation)
      .ComputeAs("T", WidenHalves);
}

}  // namespace thaw::impl
