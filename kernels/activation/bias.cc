// Adding a value to each channel.
#include "kernels/activation/bias.h"

#include <utility>

#include "kernels/activation/ops.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/reduce.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kBiasFormat = "data_format: {'NHWC', 'NCHW'} = 'NHWC'";

Status BiasAddShape(ShapeContext& context) {
  Shape dims = context.input(0).dims();
  if (dims.rank() < 2) return OkStatus();
  int64_t& channels = HasChannelsFirst(context.attrs()) ? dims[1] : dims.back();
  if (channels == kUnknown) channels = context.input(1).dim(0);
  context.Set(0, std::move(dims));
  return OkStatus();
}

class BiasAddKernel final : public BinaryKernel {
 public:
  BiasAddKernel() : BinaryKernel(Addition()) {}

  Status Prepare(PrepareContext& context) override {
    channels_first_ = HasChannelsFirst(context.attrs());
    return BinaryKernel::Prepare(context);
  }

  Status Run(KernelContext& context) const override {
    const Tensor& value = context.input(0);
    Tensor column;
    THAW_ASSIGN_OR_RETURN(const Tensor* bias,
                          AlignBias(value, context.input(1), channels_first_, column));
    ApplyLoop(loop(), value, *bias, context.AllocateOrReuse(0, value.shape(), {0}), context.pool());
    return OkStatus();
  }

 private:
  bool channels_first_ = false;
};

Status BiasAddGradShape(ShapeContext& context) {
  context.Set(0, {context.input(0).dim(HasChannelsFirst(context.attrs()) ? 1 : -1)});
  return OkStatus();
}

Status BiasAddGrad(KernelContext& context) {
  const Tensor& dy = context.input(0);
  THAW_ASSIGN_OR_RETURN(const int axis, BiasAxis(dy, HasChannelsFirst(context.attrs())));
  const Shape reduced = FlagAllButChannels(dy, axis);
  context.SetOutput(0,
                    ReduceAxes(SumLoops(dy.dtype()), dy, reduced, {dy.dim(axis)}, context.pool()));
  return OkStatus();
}

Status BiasAddGradient(GradientContext& context) {
  context.Set(0, context.gradient());
  context.Set(1, context.Op("BiasAddGrad", {context.gradient()}, context.attrs()));
  return OkStatus();
}

Status BiasAddGradGradient(GradientContext& context) {
  const Term zeros = context.Op("ZerosLike", {context.input(0)});
  context.Set(0, context.Op("BiasAdd", {zeros, context.gradient()}, context.attrs()));
  return OkStatus();
}

}  // namespace

bool HasChannelsFirst(const Attrs& attrs) {
  return attrs.Has("data_format") && attrs.String("data_format") == "NCHW";
}

StatusOr<int> BiasAxis(const Tensor& value, bool channels_first) {
  THAW_REQUIRE(value.rank() >= 2, "the input must have at least two axes, but has shape ",
               value.shape());
  return channels_first ? 1 : value.rank() - 1;
}

Shape FlagAllButChannels(const Tensor& dy, int channel_axis) {
  Shape flags = Shape::Filled(dy.rank(), 1);
  flags[channel_axis] = 0;
  return flags;
}

StatusOr<const Tensor*> AlignBias(const Tensor& value, const Tensor& bias, bool channels_first,
                                  Tensor& column) {
  THAW_ASSIGN_OR_RETURN(const int axis, BiasAxis(value, channels_first));
  THAW_REQUIRE(bias.rank() == 1 && bias.dim(0) == value.dim(axis),
               "the bias must have one value for each of ", value.dim(axis),
               " channels, but has shape ", bias.shape());
  if (axis == value.rank() - 1) return &bias;
  Shape shape = Shape::Filled(value.rank() - axis, 1);
  shape[0] = bias.size();
  column = bias.Reshaped(std::move(shape));
  return &column;
}

void RegisterBias(Registry& registry) {
  ElementwiseOp(registry, "BiasAdd(value: T, bias: T) -> (output: T)", Addition())
      .Attrs(kBiasFormat)
      .Shape(BiasAddShape)
      .Kernel<BiasAddKernel>()
      .Gradient(BiasAddGradient);
  ElementwiseOp(registry, "BiasAddV1(value: T, bias: T) -> (output: T)", Addition())
      .Shape(BiasAddShape)
      .Kernel<BiasAddKernel>()
      .Gradient(BiasAddGradient);
  registry.Op("BiasAddGrad(out_backprop: T) -> (output: T)")
      .Attrs("T: {numbers, quantized}")
      .Attrs(kBiasFormat)
      .Shape(BiasAddGradShape)
      .Kernel(BiasAddGrad)
      .ComputeAs("T", WidenNarrow)
      .Gradient(BiasAddGradGradient);
}

}  // namespace thaw::impl
