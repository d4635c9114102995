// The convolution ops: forward, fused and backward.
#include <memory>
#include <utility>

#include "kernels/array/transpose.h"
#include "kernels/cuda/nn/convolve.h"
#include "kernels/cuda/nn/family.h"
#include "kernels/cuda/product/tail.h"

namespace thaw::impl::gpu {
namespace {

class GpuConvolution final : public Kernel {
 public:
  GpuConvolution(ConvolutionKind kind, ConvolutionPart part) : attrs_{kind}, part_(part) {}

  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(attrs_, ConvolutionAttrs::Parse(context.attrs(), attrs_.kind));
    THAW_ASSIGN_OR_RETURN(tail_, ProductTail::Parse(context.call()));
    const Tensor* filter = part_ == ConvolutionPart::kFilter ? nullptr : context.constant(1);
    if (filter == nullptr || attrs_.kind == ConvolutionKind::kDepthwise ||
        !SuitsDnn(filter->dtype(), attrs_.window, filter->shape())) {
      return OkStatus();
    }
    const Shape order = DnnFilterOrder(filter->dtype(), attrs_.window);
    reordered_ = context.Derive<Tensor>(1, Cat(context.device().name(), order), [&] {
      return Transposed(*filter, order, context.pool()).On(&context.device());
    });
    context.ReleaseConstant(1);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    if (part_ == ConvolutionPart::kOutput) {
      THAW_ASSIGN_OR_RETURN(const ConvolutionGeometry geometry, attrs_.ResolveForward(context));
      THAW_RETURN_IF_ERROR(tail_.CheckArgs(context, geometry.OutputShape()));
      return FinishProduct(context, tail_, Result(context, geometry), attrs_.window.channel_axis());
    }
    if (part_ == ConvolutionPart::kInput) {
      THAW_ASSIGN_OR_RETURN(const auto geometry, attrs_.ResolveInputBackprop(context));
      context.SetOutput(0, Result(context, geometry));
      return OkStatus();
    }
    THAW_ASSIGN_OR_RETURN(const auto geometry, attrs_.ResolveFilterBackprop(context));
    THAW_ASSIGN_OR_RETURN(Shape shape, ShapeGivenBy(context, 1));
    context.SetOutput(0, Result(context, geometry).Reshaped(std::move(shape)));
    return OkStatus();
  }

 private:
  Tensor Result(KernelContext& context, const ConvolutionGeometry& geometry) const {
    ConvolutionTask task = {context.output_type(0), attrs_.window, geometry, part_};
    if (part_ != ConvolutionPart::kInput) task.input = context.input(0);
    if (part_ != ConvolutionPart::kOutput) task.output = context.input(2);
    if (part_ != ConvolutionPart::kFilter) {
      task.is_filter_reordered = reordered_ != nullptr;
      task.filter = reordered_ ? *reordered_ : context.input(1).Reshaped(geometry.filter);
    }
    return Convolve(Gpu::Of(context), std::move(task));
  }

  ConvolutionAttrs attrs_;
  ConvolutionPart part_;
  ProductTail tail_;
  std::shared_ptr<const Tensor> reordered_;
};

// A padded or reordered copy of each operand. A workspace is taken only where there is room.
HiddenBytes ConvolutionScratch(const OpCall& call, std::span<const Shape> inputs, int /*threads*/) {
  const bool is_backward = call.op->name.find("Backprop") != std::string::npos;
  const int64_t elements = inputs[0].num_elements() + inputs[1].num_elements() +
                           (is_backward ? inputs[2].num_elements() : 0);
  return {.scratch = elements * static_cast<int64_t>(SizeOf(call.output_types[0])),
          .is_estimate = true};
}

}  // namespace

void RegisterConvolutionKernels(Registry& registry) {
  using enum ConvolutionKind;
  using enum ConvolutionPart;
  const auto add = [&](const char* op, ConvolutionKind kind, ConvolutionPart part,
                       const char* sizes = "") {
    GpuOp(registry, op).OnHost(sizes).Hides(ConvolutionScratch).Kernel<GpuConvolution>(kind, part);
  };
  for (const char* op : {"Conv2D", "_FusedConv2D", "_Conv2DWithTail"}) add(op, kPlanar, kOutput);
  add("Conv2DBackpropInput", kPlanar, kInput, "input_sizes");
  add("Conv2DBackpropInputV2", kPlanar, kInput);
  add("Conv2DBackpropFilter", kPlanar, kFilter, "filter_sizes");
  add("Conv2DBackpropFilterV2", kPlanar, kFilter);
  for (const char* op : {"DepthwiseConv2dNative", "_DepthwiseWithTail"})
    add(op, kDepthwise, kOutput);
  add("DepthwiseConv2dNativeBackpropInput", kDepthwise, kInput, "input_sizes");
  add("DepthwiseConv2dNativeBackpropFilter", kDepthwise, kFilter, "filter_sizes");
  add("Conv3D", kVolume, kOutput);
  add("Conv3DBackpropInput", kVolume, kInput);
  add("Conv3DBackpropInputV2", kVolume, kInput, "input_sizes");
  add("Conv3DBackpropFilter", kVolume, kFilter);
  add("Conv3DBackpropFilterV2", kVolume, kFilter, "filter_sizes");
}

}  // namespace thaw::impl::gpu
