// The backward convolutions, and the forward one in 3-D.
#include "core/op.h"
#include "kernels/nn/convolve_backward.h"
#include "kernels/nn/ops.h"
#include "kernels/product/convolution_geometry.h"
#include "kernels/product/convolution_memory.h"
#include "kernels/product/convolve.h"

namespace thaw::impl {
namespace {

class WindowedConvolution : public Kernel {
 public:
  explicit WindowedConvolution(ConvolutionKind kind) : attrs_{kind} {}

  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(attrs_, ConvolutionAttrs::Parse(context.attrs(), attrs_.kind));
    return OkStatus();
  }

 protected:
  const ConvolutionAttrs& convolution() const { return attrs_; }
  const WindowAttrs& attrs() const { return attrs_.window; }

 private:
  ConvolutionAttrs attrs_;
};

class InputBackprop final : public WindowedConvolution {
 public:
  using WindowedConvolution::WindowedConvolution;

  Status Prepare(PrepareContext& context) override {
    THAW_RETURN_IF_ERROR(WindowedConvolution::Prepare(context));
    if (context.constant(1) != nullptr && context.constant(1)->dtype() == DType::kFloat) {
      parts_ = context.Derive<FilterParts>(
          1, Cat(context.constant(1)->shape(), attrs().strides, attrs().dilations),
          [] { return FilterParts(); });
    }
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& filter = context.input(1);
    THAW_ASSIGN_OR_RETURN(const auto geometry, convolution().ResolveInputBackprop(context));
    if (!geometry.has_products()) {
      context.SetOutput(
          0, Tensor::Zeros(filter.dtype(), attrs().InDataFormat(geometry.window.InputShape())));
      return OkStatus();
    }
    const Tensor grads = attrs().ToChannelsLast(context.input(2), context.pool());
    const Tensor result = ConvolutionInputGradient(filter.Reshaped(geometry.filter), parts_.get(),
                                                   grads, geometry.window, context.pool());
    context.SetOutput(0, attrs().FromChannelsLast(result, context.pool()));
    return OkStatus();
  }

 private:
  std::shared_ptr<const FilterParts> parts_;
};

class FilterBackprop final : public WindowedConvolution {
 public:
  using WindowedConvolution::WindowedConvolution;

  Status Run(KernelContext& context) const override {
    const Tensor& input = context.input(0);
    THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeGivenBy(context, 1));
    THAW_ASSIGN_OR_RETURN(const auto geometry, convolution().ResolveFilterBackprop(context));
    if (!geometry.has_products()) {
      context.SetOutput(0, Tensor::Zeros(input.dtype(), shape));
      return OkStatus();
    }
    const Tensor grads = attrs().ToChannelsLast(context.input(2), context.pool());
    const Tensor result =
        ConvolutionFilterGradient(attrs().ToChannelsLast(input, context.pool()), geometry.filter,
                                  grads, geometry.window, context.pool());
    context.SetOutput(0, result.Reshaped(shape));
    return OkStatus();
  }
};

class VolumeConvolution final : public WindowedConvolution {
 public:
  VolumeConvolution() : WindowedConvolution(ConvolutionKind::kVolume) {}

  Status Run(KernelContext& context) const override {
    const Tensor& input = context.input(0);
    const Tensor& filter = context.input(1);
    ThreadPool& pool = context.pool();
    THAW_ASSIGN_OR_RETURN(const ConvolutionGeometry geometry,
                          convolution().ResolveForward(context));
    const Tensor result =
        geometry.has_products()
            ? Convolve(attrs().ToChannelsLast(input, pool), filter, geometry.window, pool)
            : Tensor::Zeros(input.dtype(), geometry.window.OutputShape(filter.dim(4)));
    context.SetOutput(0, attrs().FromChannelsLast(result, pool));
    return OkStatus();
  }
};

Status VolumeConvolutionShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(context.attrs(), 3));
  const PartialShape& filter = context.input(1);
  THAW_ASSIGN_OR_RETURN(
      PartialShape shape,
      attrs.InferOutput(context.input(0), {filter.dim(0), filter.dim(1), filter.dim(2)},
                        filter.dim(4)));
  context.Set(0, std::move(shape));
  return OkStatus();
}

PartialShape PartialShapeGivenBy(const ShapeContext& context, int input) {
  return TakesSizes(context.call(), input) ? context.ShapeFromInput(input) : context.input(input);
}

template <int kSpatialRank>
Status InputBackpropShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(context.attrs(), kSpatialRank));
  const PartialShape given = PartialShapeGivenBy(context, 0);
  context.Set(0, given.has_rank()
                     ? CompleteInputShape(given.dims(), attrs, context.input(1), context.input(2))
                     : PartialShape::OfRank(kSpatialRank + 2));
  return OkStatus();
}

Status FilterBackpropShape(ShapeContext& context) {
  context.Set(0, PartialShapeGivenBy(context, 1));
  return OkStatus();
}

// A convolution and its two backward ops, with the node's attributes. Each is linear in both its
// tensors, and has the other two for gradients.
class ConvolutionTerms {
 public:
  explicit ConvolutionTerms(GradientContext& context)
      : context_(context),
        op_(context.call().op->name.substr(0, context.call().op->name.find("Backprop"))),
        version_(op_ == "Conv3D" ? "V2" : "") {}

  Term Output(Term input, Term filter) const {
    return context_.Op(op_, {input, filter}, context_.attrs());
  }
  // In all three ops, the input comes first and the filter second.
  void SetInputGradient(Term filter, Term of_output) const {
    context_.Set(
        0, context_.Op(Cat(op_, "BackpropInput", version_),
                       {context_.ShapeOf(context_.input(0)), filter, of_output}, context_.attrs()));
  }
  void SetFilterGradient(Term input, Term of_output) const {
    context_.Set(
        1, context_.Op(Cat(op_, "BackpropFilter", version_),
                       {input, context_.ShapeOf(context_.input(1)), of_output}, context_.attrs()));
  }

 private:
  GradientContext& context_;
  std::string op_;
  std::string_view version_;
};

Status VolumeConvolutionGradient(GradientContext& context) {
  const ConvolutionTerms convolution(context);
  convolution.SetInputGradient(context.input(1), context.gradient());
  convolution.SetFilterGradient(context.input(0), context.gradient());
  return OkStatus();
}

Status InputBackpropGradient(GradientContext& context) {
  const ConvolutionTerms convolution(context);
  convolution.SetFilterGradient(context.gradient(), context.input(2));
  context.Set(2, convolution.Output(context.gradient(), context.input(1)));
  return OkStatus();
}

Status FilterBackpropGradient(GradientContext& context) {
  const ConvolutionTerms convolution(context);
  convolution.SetInputGradient(context.gradient(), context.input(2));
  context.Set(2, convolution.Output(context.input(0), context.gradient()));
  return OkStatus();
}

constexpr std::string_view kPlanarBackpropAttrs =
    "strides: list(int); padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = [];"
    "data_format: {'NHWC', 'NCHW'} = 'NHWC'; dilations: list(int) = [1, 1, 1, 1]";
constexpr std::string_view kVolumeAttrs =
    "strides: list(int) >= 5; padding: {'SAME', 'VALID'}; dilations: list(int) = [1, 1, 1, 1, 1]";

// `head` is the name and the first two inputs.
template <typename K>
OpBuilder DeclareBackprop(Registry& registry, std::string_view head, ConvolutionKind kind) {
  const bool is_volume = kind == ConvolutionKind::kVolume;
  OpBuilder op = registry.Op(Cat(head, ", out_backprop: T) -> (output: T)"));
  op.Attrs(is_volume ? kVolumeAttrs : kPlanarBackpropAttrs);
  if (kind == ConvolutionKind::kPlanar) op.Attrs("use_cudnn_on_gpu: bool = true");
  if constexpr (std::is_same_v<K, FilterBackprop>) {
    op.Shape(FilterBackpropShape).Gradient(FilterBackpropGradient);
  } else {
    op.Shape(is_volume ? InputBackpropShape<3> : InputBackpropShape<2>)
        .Gradient(InputBackpropGradient);
    if (kind == ConvolutionKind::kPlanar) op.Hides(InputBackpropScratch);
  }
  op.Flops(ConvolutionFlops).template Kernel<K>(kind).ComputeAs("T", WidenHalves);
  return op;
}

}  // namespace

void RegisterOtherConvolutionOps(Registry& registry) {
  using enum ConvolutionKind;
  constexpr std::string_view kNewVolume = "T: floats; data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'";
  constexpr std::string_view kOldVolume = "T: {half, wide_floats}";
  registry.Op("Conv3D(input: T, filter: T) -> (output: T)")
      .Attrs(kNewVolume)
      .Attrs(kVolumeAttrs)
      .Shape(VolumeConvolutionShape)
      .Flops(ConvolutionFlops)
      .Kernel<VolumeConvolution>()
      .ComputeAs("T", WidenHalves)
      .Gradient(VolumeConvolutionGradient);

  const auto input = [&](std::string_view head, ConvolutionKind kind) {
    return DeclareBackprop<InputBackprop>(registry, Cat(head, ", filter: T"), kind);
  };
  input("Conv2DBackpropInput(input_sizes: int32", kPlanar).Attrs("T: {floats, int32}");
  input("Conv2DBackpropInputV2(input: T", kPlanar).Attrs("T: {floats, int32}");
  input("DepthwiseConv2dNativeBackpropInput(input_sizes: int32", kDepthwise).Attrs("T: floats");
  input("Conv3DBackpropInput(input: T", kVolume).Attrs(kOldVolume);
  input("Conv3DBackpropInputV2(input_sizes: Tshape", kVolume)
      .Attrs(kNewVolume)
      .Attrs("Tshape: indices = int32");

  const auto filter = [&](std::string_view head, ConvolutionKind kind) {
    return DeclareBackprop<FilterBackprop>(registry, head, kind);
  };
  filter("Conv2DBackpropFilter(input: T, filter_sizes: int32", kPlanar).Attrs("T: floats");
  filter("Conv2DBackpropFilterV2(input: T, filter: T", kPlanar).Attrs("T: floats");
  filter("DepthwiseConv2dNativeBackpropFilter(input: T, filter_sizes: int32", kDepthwise)
      .Attrs("T: floats");
  filter("Conv3DBackpropFilter(input: T, filter: T", kVolume).Attrs(kOldVolume);
  filter("Conv3DBackpropFilterV2(input: T, filter_sizes: int32", kVolume).Attrs(kNewVolume);
}

}  // namespace thaw::impl
