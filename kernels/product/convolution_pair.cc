// _Conv2DThenDepthwise: a convolution and the depthwise one that reads it, each with a bias and a
// clamp. `projection` may add a 1x1 convolution: its filter, its bias and perhaps a residual.
#include <algorithm>
#include <memory>
#include <string_view>

#include "core/op.h"
#include "core/packing_kernel.h"
#include "kernels/product/banded_convolutions.h"
#include "kernels/product/convolution_geometry.h"
#include "kernels/product/convolution_memory.h"
#include "kernels/product/ops.h"
#include "kernels/product/product_tail.h"

namespace thaw::impl {
namespace {

constexpr int kProjectionFilter = 5;
constexpr int kProjectionBias = 6;
constexpr int kResidual = 7;

StatusOr<Activation> ParseClamp(const Attrs& attrs, std::string_view prefix) {
  const std::vector<float>& clamp = attrs.Floats(Cat(prefix, "clamp"));
  THAW_REQUIRE(clamp.size() == 2, prefix, "clamp must have two entries, but is ", clamp);
  return Activation{.low = clamp[0], .high = clamp[1]};
}

// The attributes of one of the first two convolutions.
struct PairStage {
  static StatusOr<PairStage> Parse(const Attrs& attrs, std::string_view prefix) {
    Attrs own;
    for (const char* name : {"strides", "padding", "explicit_paddings", "dilations"}) {
      own.Set(name, attrs.Get(Cat(prefix, name)));
    }
    THAW_ASSIGN_OR_RETURN(const Activation clamp, ParseClamp(attrs, prefix));
    THAW_ASSIGN_OR_RETURN(WindowAttrs window, WindowAttrs::Parse(own, 2));
    return PairStage{std::move(window), clamp};
  }

  WindowAttrs window;
  Activation clamp;
};

class ConvolutionPair final : public Kernel, public PackingKernel {
 public:
  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(first_, PairStage::Parse(context.attrs(), ""));
    THAW_ASSIGN_OR_RETURN(second_, PairStage::Parse(context.attrs(), "depthwise_"));
    if (context.attrs().Int("P") > 0) THAW_RETURN_IF_ERROR(PrepareProjection(context));
    const Tensor* filter = context.constant(1);
    if (filter == nullptr || filter->rank() != 4 || filter->size() == 0) return OkStatus();
    filter_ = context.Derive<ConstantFilter>(
        1, Cat(filter->shape()), [&] { return ConstantFilter(*filter, context.pool()); });
    context.ReleaseConstant(1);
    return OkStatus();
  }

  PackedWeights ForecastPacking(const KernelContext& context) const override {
    const StatusOr<ConvolutionGeometry> first = ResolveFirst(context);
    return first.ok() ? PackedWeights{1, ConstantFilterBytes(*first)} : PackedWeights();
  }

  Status Run(KernelContext& context) const override {
    THAW_REQUIRE(filter_ != nullptr, "the filter must be a constant of rank 4 that has elements");
    THAW_ASSIGN_OR_RETURN(const ConvolutionGeometry first, ResolveFirst(context));
    const int64_t channels = first.filter.back();
    const Tensor& depthwise = context.input(3);
    THAW_REQUIRE(depthwise.rank() == 4 && depthwise.dim(2) == channels && depthwise.dim(3) == 1 &&
                     depthwise.size() > 0 && context.input(2).size() == channels &&
                     context.input(4).size() == channels,
                 "the biases and the depthwise filter must be for ", channels, " channels");
    THAW_ASSIGN_OR_RETURN(
        const Window second,
        second_.window.Resolve(first.OutputShape(), depthwise.shape().Slice(0, 2)));
    THAW_REQUIRE(context.num_inputs() == kProjectionFilter ||
                     (projection_ != nullptr && projection_->rows() == channels &&
                      context.input(kProjectionBias).size() == projection_->columns()),
                 "a projection needs a constant 1x1 filter for ", channels,
                 " channels, and a bias for each of its own");
    const Shape shape = second.OutputShape(projection_ ? projection_->columns() : channels);
    const Tensor* residual = context.num_inputs() > kResidual ? &context.input(kResidual) : nullptr;
    const bool broadcasts = residual != nullptr && residual->shape() != shape;
    Epilogue last_tail;
    if (projection_ != nullptr) last_tail.bias = context.input(kProjectionBias).data<float>();
    if (residual != nullptr && !broadcasts) last_tail.residual = residual->data<float>();
    if (!broadcasts) last_tail.activation = projection_clamp_;
    Tensor& output = context.Allocate(0, shape);
    BandedConvolutions{
        .input = context.input(0),
        .filter = *filter_,
        .first = first.window,
        .first_tail = {.bias = context.input(2).data<float>(), .activation = first_.clamp},
        .depthwise_filter = depthwise.data<float>(),
        .second = second,
        .second_tail = {.bias = context.input(4).data<float>(), .activation = second_.clamp},
        .projection = projection_.get(),
        .projection_tail = last_tail,
        .output = output,
        .pool = context.pool()}
        .Run();
    if (!broadcasts) return OkStatus();
    THAW_RETURN_IF_ERROR(AddBroadcasting(*residual, output, context.pool()));
    ApplyEpilogue({.activation = projection_clamp_}, output.data<float>(), output.data<float>(),
                  output.size());
    return OkStatus();
  }

 private:
  Status PrepareProjection(PrepareContext& context) {
    const int64_t count = context.attrs().Int("P");
    THAW_REQUIRE(count == 2 || count == 3, "a projection has 2 or 3 inputs, not ", count);
    THAW_ASSIGN_OR_RETURN(projection_clamp_, ParseClamp(context.attrs(), "projection_"));
    const Tensor* filter = context.constant(kProjectionFilter);
    if (filter == nullptr || filter->rank() != 4 || filter->shape().Product(0, 2) != 1) {
      return OkStatus();
    }
    projection_ = context.Derive<PackedMatrix>(kProjectionFilter, Cat(filter->shape()), [&] {
      return PackedMatrix(MatrixView::Dense(filter->data<float>(), filter->dim(2), filter->dim(3)),
                          &context.pool());
    });
    context.ReleaseConstant(kProjectionFilter);
    return OkStatus();
  }

  StatusOr<ConvolutionGeometry> ResolveFirst(const KernelContext& context) const {
    return ConvolutionAttrs{.window = first_.window}.ResolveForward(context);
  }

  PairStage first_;
  PairStage second_;
  std::shared_ptr<const ConstantFilter> filter_;
  Activation projection_clamp_;
  std::shared_ptr<const PackedMatrix> projection_;
};

StatusOr<PartialShape> PairStageOutput(const Attrs& attrs, std::string_view prefix,
                                       const PartialShape& input, const PartialShape& filter,
                                       int64_t channels) {
  THAW_ASSIGN_OR_RETURN(const PairStage stage, PairStage::Parse(attrs, prefix));
  return stage.window.InferOutput(input, {filter.dim(0), filter.dim(1)}, channels);
}

Status ConvolutionPairShape(ShapeContext& context) {
  PartialShape shape = context.input(0);
  for (const int filter : {1, 3}) {
    THAW_ASSIGN_OR_RETURN(shape,
                          PairStageOutput(context.attrs(), filter == 1 ? "" : "depthwise_", shape,
                                          context.input(filter), context.input(1).dim(3)));
  }
  if (context.num_inputs() > kProjectionFilter) {
    shape = {shape.dim(0), shape.dim(1), shape.dim(2), context.input(kProjectionFilter).dim(3)};
  }
  if (context.num_inputs() > kResidual) {
    THAW_ASSIGN_OR_RETURN(shape, BroadcastPartialShapes(shape, context.input(kResidual)));
  }
  context.Set(0, std::move(shape));
  return OkStatus();
}

double ConvolutionPairFlops(const OpCall& call, std::span<const Shape> inputs,
                            std::span<const Shape> outputs) {
  const StatusOr<PartialShape> between = PairStageOutput(call.attrs, "", inputs[0], inputs[1], 1);
  if (!between.ok()) return 0;
  const int64_t projection =
      inputs.size() > kProjectionFilter ? inputs[kProjectionFilter].num_elements() : 0;
  return 2.0 * between->dims().num_elements() * inputs[1].num_elements() +
         2.0 * outputs[0].Product(0, 3) * (inputs[3].num_elements() + projection);
}

// Of each image between: a band or two for each thread, or the whole if that is no larger.
HiddenBytes ConvolutionPairScratch(const OpCall& call, std::span<const Shape> inputs, int threads) {
  const StatusOr<PartialShape> between = PairStageOutput(call.attrs, "", inputs[0], inputs[1], 1);
  if (!between.ok()) return {};
  const int64_t elements = std::min(between->dims().num_elements() * inputs[2].num_elements(),
                                    2 * threads * kBandElements);
  const int64_t images = inputs.size() > kProjectionFilter ? 2 : 1;
  return {.scratch = images * elements * static_cast<int64_t>(sizeof(float))};
}

}  // namespace

void RegisterConvolutionPairOp(Registry& registry) {
  OpBuilder op = registry.Op(
      "_Conv2DThenDepthwise(input: T, filter: T, bias: T, depthwise_filter: T, depthwise_bias: T,"
      "projection: P * T) -> (output: T)");
  op.Attrs("T: {float}; P: int >= 0; projection_clamp: list(float) = []")
      .Shape(ConvolutionPairShape)
      .Flops(ConvolutionPairFlops);
  op.Kernel<ConvolutionPair>().Hides(ConvolutionPairScratch);
  op.Attrs(
      "strides: list(int); padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int); "
      "dilations: list(int); clamp: list(float)");
  op.Attrs(
      "depthwise_strides: list(int); depthwise_padding: {'SAME', 'VALID', 'EXPLICIT'}; "
      "depthwise_explicit_paddings: list(int); depthwise_dilations: list(int); depthwise_clamp: "
      "list(float)");
}

}  // namespace thaw::impl
