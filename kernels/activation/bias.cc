// Adding a value to each channel.
#include <utility>

#include "kernels/activation/ops.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/reduce.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kBiasFormat = "data_format: {'NHWC', 'NCHW'} = 'NHWC'";

bool HasChannelsFirst(const Attrs& attrs) {
  return attrs.Has("data_format") && attrs.String("data_format") == "NCHW";
}

StatusOr<int> BiasAxis(const Tensor& value, bool channels_first) {
  THAW_REQUIRE(value.rank() >= 2, "the input must have at least two axes, but has shape ",
               value.shape());
  return channels_first ? 1 : value.rank() - 1;
}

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
    const Tensor& bias = context.input(1);
    THAW_ASSIGN_OR_RETURN(const int axis, BiasAxis(value, channels_first_));
    THAW_REQUIRE(bias.rank() == 1 && bias.dim(0) == value.dim(axis),
                 "the bias must have one value for each of ", value.dim(axis),
                 " channels, but has shape ", bias.shape());
    Tensor& output = context.AllocateOrReuse(0, value.shape(), {0});
    if (axis == value.rank() - 1) {
      ApplyLoop(loop(), value, bias, output, context.pool());
    } else {
      Shape column = Shape::Filled(value.rank() - axis, 1);
      column[0] = bias.size();
      ApplyLoop(loop(), value, bias.Reshaped(std::move(column)), output, context.pool());
    }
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
  Shape reduced = Shape::Filled(dy.rank(), 1);
  reduced[axis] = 0;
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
