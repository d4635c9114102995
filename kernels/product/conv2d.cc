// Conv2D, DepthwiseConv2dNative, and their fused forms.
#include <memory>
#include <string_view>

#include "core/op.h"
#include "core/packing_kernel.h"
#include "kernels/product/convolution_geometry.h"
#include "kernels/product/convolution_memory.h"
#include "kernels/product/convolve.h"
#include "kernels/product/float_convolution.h"
#include "kernels/product/ops.h"
#include "kernels/product/product_tail.h"

namespace thaw::impl {
namespace {

template <ConvolutionKind kKind>
Status Conv2DShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const WindowAttrs window, WindowAttrs::Parse(context.attrs(), 2));
  const PartialShape& input = context.input(0);
  const Shape filter =
      context.input(1).has_rank() ? context.input(1).dims() : Shape::Filled(4, kUnknown);
  THAW_ASSIGN_OR_RETURN(const int64_t channels,
                        OutputChannels(kKind, filter, input.dim(window.channel_axis())));
  THAW_ASSIGN_OR_RETURN(const PartialShape output,
                        window.InferOutput(input, filter.Slice(0, 2), channels));
  return ProductTail::InferShape(context, output);
}

class Conv2DKernel final : public Kernel, public PackingKernel {
 public:
  explicit Conv2DKernel(ConvolutionKind kind) : attrs_{kind} {}

  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(attrs_, ConvolutionAttrs::Parse(context.attrs(), attrs_.kind));
    THAW_ASSIGN_OR_RETURN(tail_, ProductTail::Parse(context.call()));
    const Tensor* filter = context.constant(1);
    if (filter != nullptr && IsWorthPacking(*filter)) {
      packed_ = context.Derive<ConstantFilter>(
          1, Cat(filter->shape()), [&] { return ConstantFilter(*filter, context.pool()); });
      context.ReleaseConstant(1);
    }
    return OkStatus();
  }

  PackedWeights ForecastPacking(const KernelContext& context) const override {
    const StatusOr<ConvolutionGeometry> geometry = attrs_.ResolveForward(context);
    if (!geometry.ok() || !IsWorthPacking(context.input(1))) return {};
    return {1, ConstantFilterBytes(*geometry), FilterScratchBytes(*geometry)};
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const ConvolutionGeometry geometry, attrs_.ResolveForward(context));
    const Window& window = geometry.window;
    ThreadPool& pool = context.pool();
    const Tensor input = attrs_.window.ToChannelsLast(context.input(0), pool);
    const auto convolve = [&](const Epilogue& epilogue, Tensor& output) {
      if (FinishEmptyConvolution(input, epilogue, output)) return;
      if (packed_ != nullptr) {
        packed_->Convolve(input, window, epilogue, output.data<float>(), pool);
      } else {
        ConvolveInto(input, context.input(1).Reshaped(geometry.filter), window, epilogue, output,
                     pool);
      }
    };
    return tail_.Run(context, geometry.OutputShape(),
                     attrs_.window.channels_first ? &attrs_.window : nullptr, convolve);
  }

 private:
  // A filter for one channel is small, and may turn out to be depthwise, which reads it in place.
  bool IsWorthPacking(const Tensor& filter) const {
    return attrs_.kind == ConvolutionKind::kPlanar && filter.dtype() == DType::kFloat &&
           filter.rank() == 4 && filter.dim(2) > 1 && filter.size() > 0;
  }

  ConvolutionAttrs attrs_;
  ProductTail tail_;
  std::shared_ptr<const ConstantFilter> packed_;
};

Status Conv2DGradient(GradientContext& context) {
  const std::string& op = context.call().op->name;
  const Term input = context.input(0);
  const Term filter = context.input(1);
  context.Set(0, context.Op(op + "BackpropInput",
                            {context.ShapeOf(input), filter, context.gradient()}, context.attrs()));
  context.Set(1, context.Op(op + "BackpropFilter",
                            {input, context.ShapeOf(filter), context.gradient()}, context.attrs()));
  return OkStatus();
}

template <ConvolutionKind kKind>
OpBuilder Conv2DOp(Registry& registry, std::string_view signature) {
  OpBuilder op = registry.Op(signature);
  op.Attrs(
        "strides: list(int); padding: {'SAME', 'VALID', 'EXPLICIT'}; "
        "explicit_paddings: list(int) = []; data_format: {'NHWC', 'NCHW'} = 'NHWC'; "
        "dilations: list(int) = [1, 1, 1, 1]")
      .Shape(Conv2DShape<kKind>)
      .Flops(ConvolutionFlops)
      .Hides(kKind == ConvolutionKind::kPlanar ? ForwardConvolutionScratch : nullptr)
      .template Kernel<Conv2DKernel>(kKind)
      .ComputeAs("T", WidenHalves);
  return op;
}

}  // namespace

void RegisterConv2DOps(Registry& registry) {
  using enum ConvolutionKind;
  Conv2DOp<kPlanar>(registry, "Conv2D(input: T, filter: T) -> (output: T)")
      .Attrs("T: {floats, int32}; use_cudnn_on_gpu: bool = true")
      .Gradient(Conv2DGradient);
  Conv2DOp<kDepthwise>(registry, "DepthwiseConv2dNative(input: T, filter: T) -> (output: T)")
      .Attrs("T: floats")
      .Gradient(Conv2DGradient);

  Conv2DOp<kPlanar>(registry,
                    "_FusedConv2D(input: T, filter: T, args: num_args * T) -> (output: T)")
      .Attrs(
          "T: floats; TArgs: list(type) = []; num_host_args: int >= 0 = 0; "
          "filter_format: {'HWIO', 'OIHW', 'OIHW_VECT_I'} = 'HWIO'; use_cudnn_on_gpu: bool = true")
      .Attrs(kFusedOpsAttrs);
  Conv2DOp<kPlanar>(registry, "_Conv2DWithTail(input: T, filter: T, addends: N * T) -> (output: T)")
      .Attrs(kTailAttrs);
  Conv2DOp<kDepthwise>(registry,
                       "_DepthwiseWithTail(input: T, filter: T, addends: N * T) -> (output: T)")
      .Attrs(kTailAttrs);
  RegisterConvolutionPairOp(registry);
}

}  // namespace thaw::impl
