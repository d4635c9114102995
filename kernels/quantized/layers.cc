// Layers that work on codes.
#include "kernels/array/reshape.h"
#include "kernels/product/convolve.h"
#include "kernels/quantized/levels.h"
#include "kernels/quantized/ops.h"

namespace thaw::impl {
namespace {

// How many steps each code is from zero. Doubles keep the sums of their products exact.
Tensor StepsFromZero(const Tensor& codes, RealRange range) {
  const double zero = NearestCode(0, range, CodeLimits(codes.dtype()));
  Tensor steps = Convert(codes, DType::kDouble);
  for (double& value : steps.values<double>()) value -= zero;
  return steps;
}

float StepSize(DType dtype, RealRange range) {
  return range.width() / static_cast<float>(CodeLimits(dtype).steps());
}

Status QuantizedConvolution(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Tensor& filter = context.input(1);
  THAW_ASSIGN_OR_RETURN(const RealRange input_range, RangeFromInputs(context, 2));
  THAW_ASSIGN_OR_RETURN(const RealRange filter_range, RangeFromInputs(context, 4));
  THAW_REQUIRE(input.rank() == 4 && filter.rank() == 4 && input.dim(3) == filter.dim(2),
               "the input must be [batch, height, width, channels] and the filter [height, width, "
               "channels, outputs], but they are ",
               input.shape(), " and ", filter.shape());
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(context.attrs(), 2));
  THAW_ASSIGN_OR_RETURN(const Window window,
                        attrs.Resolve(input.shape(), filter.shape().Slice(0, 2)));

  const CodeLimits limits(context.output_type(0));
  Tensor codes = Tensor::Zeros(DType::kInt32, window.OutputShape(filter.dim(3)));
  if (input.size() > 0 && codes.size() > 0) {
    const Tensor sums = Convolve(StepsFromZero(input, input_range),
                                 StepsFromZero(filter, filter_range), window, context.pool());
    std::ranges::transform(sums.values<double>(), codes.data<int32_t>(),
                           [&](double sum) { return limits.Saturate(sum); });
  }
  context.SetOutput(0, Convert(codes, context.output_type(0)));
  const float step = StepSize(input.dtype(), input_range) * StepSize(filter.dtype(), filter_range);
  SetRangeOutputs(
      context, 1,
      {step * static_cast<float>(limits.lowest), step * static_cast<float>(limits.highest)});
  return OkStatus();
}

Status QuantizedConvolutionShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const WindowAttrs attrs, WindowAttrs::Parse(context.attrs(), 2));
  const PartialShape& filter = context.input(1);
  THAW_ASSIGN_OR_RETURN(
      PartialShape shape,
      attrs.InferOutput(context.input(0), {filter.dim(0), filter.dim(1)}, filter.dim(3)));
  return SetShapeWithRange(context, std::move(shape));
}

Status QuantizedReshape(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const RealRange range, RangeFromInputs(context, 2));
  THAW_REQUIRE(context.input(1).rank() <= 1, "shape must be a vector, not ", context.input(1));
  Shape sizes = ToDims(context.input(1));
  THAW_RETURN_IF_ERROR(CompleteSizes(context.input(0).shape(), sizes));
  context.SetOutput(0, context.TakeInput(0).Reshaped(std::move(sizes)));
  SetRangeOutputs(context, 1, range);
  return OkStatus();
}

Status QuantizedReshapeShape(ShapeContext& context) {
  PartialShape shape = context.ShapeFromInput(1);
  if (context.input(0).is_complete() && context.value(1) != nullptr) {
    Shape sizes = ToDims(*context.value(1));
    THAW_RETURN_IF_ERROR(CompleteSizes(context.input(0).dims(), sizes));
    shape = sizes;
  }
  return SetShapeWithRange(context, std::move(shape));
}

}  // namespace

void RegisterQuantizedLayerOps(Registry& registry) {
  registry
      .Op("QuantizedConv2D(input: Tinput, filter: Tfilter, min_input: float, max_input: float,"
          "min_filter: float, max_filter: float)"
          "-> (output: out_type, min_output: float, max_output: float)")
      .Attrs(
          "Tinput: quantized; Tfilter: quantized; out_type: quantized = qint32; strides: list(int);"
          "padding: {'SAME', 'VALID'}; dilations: list(int) = [1, 1, 1, 1]")
      .Shape(QuantizedConvolutionShape)
      .Kernel(QuantizedConvolution);
  registry
      .Op("QuantizedReshape(tensor: T, shape: Tshape, input_min: float, input_max: float)"
          "-> (output: T, output_min: float, output_max: float)")
      .Attrs("T: type; Tshape: indices = int32")
      .Shape(QuantizedReshapeShape)
      .Kernel(QuantizedReshape);
}

}  // namespace thaw::impl
