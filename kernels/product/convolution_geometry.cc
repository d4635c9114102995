#include "kernels/product/convolution_geometry.h"

#include <string>
#include <utility>

namespace thaw::impl {
namespace {

StatusOr<Window> ResolveFilterWindow(const WindowAttrs& attrs, const Shape& input,
                                     const Shape& filter) {
  const int rank = attrs.spatial_rank;
  THAW_REQUIRE(filter.rank() == rank + 2, "the filter must have rank ", rank + 2,
               ", but has shape ", filter);
  return attrs.Resolve(input, filter.Slice(0, rank));
}

ConvolutionGeometry AsGrouped(ConvolutionKind kind, const Window& window, const Shape& filter) {
  if (kind != ConvolutionKind::kDepthwise) return {window, filter};
  return {window, {filter[0], filter[1], 1, filter.Product(2, 4)}};
}

StatusOr<ConvolutionGeometry> ResolveGroups(const ConvolutionAttrs& attrs, const Shape& input,
                                            const Shape& filter) {
  THAW_ASSIGN_OR_RETURN(const Window window, ResolveFilterWindow(attrs.window, input, filter));
  const int64_t reads = filter[window.spatial_rank];
  if (attrs.kind == ConvolutionKind::kDepthwise) {
    THAW_REQUIRE(reads == window.channels, "the filter ", filter, " is for ", reads,
                 " channels, but the input has ", window.channels);
  } else {
    THAW_REQUIRE(reads > 0 && window.channels % reads == 0, "the input has ", window.channels,
                 " channels, which is no multiple of the ", reads, " that the filter ", filter,
                 " reads");
    const int64_t groups = window.channels / reads;
    THAW_REQUIRE(groups > 0 && filter.back() % groups == 0, "the outputs of the filter ", filter,
                 " cannot be shared among ", groups, " groups");
  }
  return AsGrouped(attrs.kind, window, filter);
}

StatusOr<ConvolutionGeometry> ResolveBackprop(const ConvolutionAttrs& attrs, const Shape& input,
                                              const Shape& filter, const Shape& grads) {
  THAW_ASSIGN_OR_RETURN(ConvolutionGeometry geometry, ResolveGroups(attrs, input, filter));
  const Shape shape = attrs.window.InDataFormat(geometry.OutputShape());
  THAW_REQUIRE(grads == shape, "out_backprop has shape ", grads,
               ", but the convolution's result has shape ", shape);
  return geometry;
}

}  // namespace

StatusOr<ConvolutionAttrs> ConvolutionAttrs::Parse(const Attrs& attrs, ConvolutionKind kind) {
  if (attrs.Has("filter_format") && attrs.String("filter_format") != "HWIO") {
    return Unimplemented("the filter format ", attrs.String("filter_format"));
  }
  THAW_ASSIGN_OR_RETURN(WindowAttrs window,
                        WindowAttrs::Parse(attrs, kind == ConvolutionKind::kVolume ? 3 : 2));
  return ConvolutionAttrs{kind, std::move(window)};
}

StatusOr<ConvolutionGeometry> ConvolutionAttrs::ResolveForward(const KernelContext& context) const {
  const Shape& input = context.input(0).shape();
  const Shape& filter = context.input(1).shape();
  if (kind == ConvolutionKind::kVolume) return ResolveGroups(*this, input, filter);
  THAW_ASSIGN_OR_RETURN(const Window resolved, ResolveFilterWindow(window, input, filter));
  THAW_RETURN_IF_ERROR(OutputChannels(kind, filter, resolved.channels).status());
  return AsGrouped(kind, resolved, filter);
}

StatusOr<ConvolutionGeometry> ConvolutionAttrs::ResolveInputBackprop(
    const KernelContext& context) const {
  const Shape& filter = context.input(1).shape();
  const Shape& grads = context.input(2).shape();
  THAW_ASSIGN_OR_RETURN(const Shape sizes, ShapeGivenBy(context, 0));
  return ResolveBackprop(*this, CompleteInputShape(sizes, window, filter, grads), filter, grads);
}

StatusOr<ConvolutionGeometry> ConvolutionAttrs::ResolveFilterBackprop(
    const KernelContext& context) const {
  THAW_ASSIGN_OR_RETURN(const Shape filter, ShapeGivenBy(context, 1));
  return ResolveBackprop(*this, context.input(0).shape(), filter, context.input(2).shape());
}

StatusOr<int64_t> OutputChannels(ConvolutionKind kind, const Shape& filter, int64_t channels) {
  THAW_REQUIRE(filter.rank() == 4, "the filter must have rank 4, but has shape ", filter);
  const int64_t inputs = filter[2];
  const int64_t outputs = filter[3];
  const bool is_known = inputs != kUnknown && channels != kUnknown;
  if (kind == ConvolutionKind::kDepthwise) {
    THAW_REQUIRE(!is_known || inputs == channels, "the input has ", Count(channels, "channel"),
                 ", but the filter is for ", inputs);
    return inputs == kUnknown || outputs == kUnknown ? kUnknown : filter.Product(2, 4);
  }
  if (!is_known) return outputs;
  THAW_REQUIRE(inputs > 0 && channels > 0 && channels % inputs == 0, "the input has ",
               Count(channels, "channel"), ", but the filter is for ", inputs,
               " or a multiple of that");
  THAW_REQUIRE(outputs == kUnknown || outputs % (channels / inputs) == 0, "the filter's ",
               Count(outputs, "output channel"), " cannot be split into ", channels / inputs,
               " groups");
  return outputs;
}

bool TakesSizes(const OpCall& call, int input) {
  return call.input_arg(input).name.ends_with("_sizes");
}

StatusOr<Shape> ShapeGivenBy(const KernelContext& context, int input) {
  if (!TakesSizes(context.call(), input)) return context.input(input).shape();
  return ShapeFromTensor(context.input(input), context.call().input_arg(input).name);
}

Shape CompleteInputShape(Shape sizes, const WindowAttrs& attrs, const PartialShape& filter,
                         const PartialShape& grads) {
  if (attrs.spatial_rank != 2 || sizes.rank() != 2) return sizes;
  sizes.Insert(0, grads.dim(0));
  sizes.Insert(attrs.channel_axis(), filter.dim(2));
  return sizes;
}

double ConvolutionFlops(const OpCall& call, std::span<const Shape> inputs,
                        std::span<const Shape> outputs) {
  const std::string& op = call.op->name;
  const Shape& filter = op.find("BackpropFilter") != std::string::npos ? outputs[0] : inputs[1];
  const Shape& result = op.find("Backprop") != std::string::npos ? inputs[2] : outputs[0];
  const bool channels_first =
      call.attrs.Has("data_format") && call.attrs.String("data_format").starts_with("NC");
  double pixels = 1;
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (axis != (channels_first ? 1 : result.rank() - 1)) pixels *= result[axis];
  }
  return 2 * pixels * filter.num_elements();
}

}  // namespace thaw::impl
