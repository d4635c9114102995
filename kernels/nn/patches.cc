// Windows that are copied out whole, and grey-scale dilation.
#include <array>
#include <limits>

#include "core/op.h"
#include "kernels/nn/ops.h"
#include "kernels/nn/taps.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kPatchWindow =
    "strides: list(int) >= 4; rates: list(int) >= 4; padding: {'SAME', 'VALID'}";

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

StatusOr<Window> PatchWindow(const Attrs& node_attrs, const Shape& images) {
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(node_attrs, 2));
  THAW_ASSIGN_OR_RETURN(const Shape sizes,
                        attrs.SpatialEntries(node_attrs.Ints("ksizes"), "ksizes"));
  return attrs.Resolve(images, sizes);
}

Status ExtractImagePatches(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Window window,
                        PatchWindow(context.attrs(), context.input(0).shape()));
  const int64_t depth = Shape{window.taps(), window.channels}.num_elements();
  const Tensor& output = context.Allocate(0, window.OutputShape(depth));
  if (output.size() == 0) return OkStatus();
  Tensor patches = output.Reshaped({output.size() / depth, depth});
  GatherPatches(context.input(0), window, {0, window.channels}, 0, patches, context.pool());
  return OkStatus();
}

// Adds each patch to the pixels that it was taken from, in zeros of the given shape.
Status SumImagePatches(KernelContext& context) {
  const Tensor& patches = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(1), "shape"));
  THAW_ASSIGN_OR_RETURN(const Window window, PatchWindow(context.attrs(), shape));
  const int64_t channels = window.channels;
  const Shape expected = window.OutputShape(Shape{window.taps(), channels}.num_elements());
  THAW_REQUIRE(patches.shape() == expected, "patches must have shape ", expected,
               ", but has shape ", patches.shape());
  Tensor& sums = context.SetOutput(0, Tensor::Zeros(patches.dtype(), shape));
  return Dispatch<kWideFloats | kComplexes>(patches.dtype(), [&]<typename T>() {
    ForEachWindowByImage(window, context.pool(), [&](const PlacedWindow& placed, int64_t i) {
      placed.ForEachTap([&](int64_t tap, int64_t pixel) {
        const T* from = patches.data<T>() + (i * window.taps() + tap) * channels;
        T* to = sums.data<T>() + pixel * channels;
        for (int64_t c = 0; c < channels; ++c) to[c] += from[c];
      });
    });
  });
}

Status ExtractImagePatchesGradient(GradientContext& context) {
  context.Set(
      0, context.Op("_SumImagePatches", {context.gradient(), context.ShapeOf(context.input(0))},
                    context.attrs()));
  return OkStatus();
}

Status SumImagePatchesGradient(GradientContext& context) {
  context.Set(0, context.Op("ExtractImagePatches", {context.gradient()}, context.attrs()));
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

StatusOr<Window> DilationWindow(const KernelContext& context) {
  const Tensor& input = context.input(0);
  const Tensor& filter = context.input(1);
  THAW_REQUIRE(input.rank() == 4 && filter.rank() == 3 && filter.dim(2) == input.dim(3),
               "the input must be [batch, height, width, channels] and the filter [height, width, "
               "channels], but they are ",
               input.shape(), " and ", filter.shape());
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(context.attrs(), 2));
  return attrs.Resolve(input.shape(), filter.shape().Slice(0, 2));
}

Status Dilation(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Tensor& filter = context.input(1);
  THAW_ASSIGN_OR_RETURN(const Window window, DilationWindow(context));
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

// The elements of the input and of the filter whose sum is the first maximum of a window, on
// one channel. Both are -1 where the window holds only padding.
template <typename T>
std::array<int64_t, 2> FindDilationMaximum(const PlacedWindow& placed, const T* input,
                                           const T* filter, int64_t channels, int64_t channel) {
  std::array<int64_t, 2> best = {-1, -1};
  placed.ForEachTap([&](int64_t tap, int64_t pixel) {
    const std::array<int64_t, 2> at = {pixel * channels + channel, tap * channels + channel};
    if (best[0] < 0 || input[at[0]] + filter[at[1]] > input[best[0]] + filter[best[1]]) best = at;
  });
  return best;
}

// The gradient with respect to input `operand`.
Status DilationBackward(KernelContext& context, int operand) {
  THAW_ASSIGN_OR_RETURN(const Window window, DilationWindow(context));
  const int64_t channels = window.channels;
  const Tensor& grads = context.input(2);
  THAW_REQUIRE(grads.shape() == window.OutputShape(channels), "out_backprop must have shape ",
               window.OutputShape(channels), ", but has shape ", grads.shape());
  Tensor& sums = context.SetOutput(0, Tensor::Zeros(grads.dtype(), context.input(operand).shape()));
  return Dispatch<kComputeReals>(grads.dtype(), [&]<typename T>() {
    for (int64_t first = 0; first < grads.size(); first += channels) {
      const PlacedWindow placed(window, first / channels);
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t at = FindDilationMaximum(placed, context.input(0).data<T>(),
                                               context.input(1).data<T>(), channels, c)[operand];
        if (at >= 0) sums.data<T>()[at] += grads.data<T>()[first + c];
      }
    }
  });
}

template <int kOperand>
void RegisterDilationBackward(Registry& registry, std::string_view name, std::string_view output) {
  registry.Op(Cat(name, "(input: T, filter: T, out_backprop: T) -> (", output, ": T)"))
      .Attrs("T: reals")
      .Attrs(kPatchWindow)
      .Shape(SameAsInput<kOperand>)
      .Kernel([](KernelContext& context) { return DilationBackward(context, kOperand); })
      .ComputeAs("T", WidenNarrow);
}

Status DilationGradient(GradientContext& context) {
  const std::vector<Term> inputs = {context.input(0), context.input(1), context.gradient()};
  context.Set(0, context.Op("Dilation2DBackpropInput", inputs, context.attrs()));
  context.Set(1, context.Op("Dilation2DBackpropFilter", inputs, context.attrs()));
  return OkStatus();
}

}  // namespace

void RegisterPatchOps(Registry& registry) {
  registry.Op("ExtractImagePatches(images: T) -> (patches: T)")
      .Attrs("T: {numbers, bool}; ksizes: list(int) >= 4")
      .Attrs(kPatchWindow)
      .Shape(ExtractImagePatchesShape)
      .Kernel(ExtractImagePatches)
      .Gradient(ExtractImagePatchesGradient);
  registry.Op("_SumImagePatches(patches: T, shape: int32) -> (images: T)")
      .Attrs("T: {floats, complexes}; ksizes: list(int) >= 4")
      .Attrs(kPatchWindow)
      .Shape(ShapeSpelledByInput<1>)
      .Kernel(SumImagePatches)
      .ComputeAs("T", WidenHalves)
      .Gradient(SumImagePatchesGradient);
  registry.Op("Dilation2D(input: T, filter: T) -> (output: T)")
      .Attrs("T: reals")
      .Attrs(kPatchWindow)
      .Shape(DilationShape)
      .Kernel(Dilation)
      .ComputeAs("T", WidenHalves)
      .Gradient(DilationGradient);
  RegisterDilationBackward<0>(registry, "Dilation2DBackpropInput", "in_backprop");
  RegisterDilationBackward<1>(registry, "Dilation2DBackpropFilter", "filter_backprop");
}

}  // namespace thaw::impl
