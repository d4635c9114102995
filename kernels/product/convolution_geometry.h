// What the convolution kernels of all devices share.
#ifndef THAW_KERNELS_PRODUCT_CONVOLUTION_GEOMETRY_H_
#define THAW_KERNELS_PRODUCT_CONVOLUTION_GEOMETRY_H_

#include "core/op.h"
#include "kernels/product/window.h"

namespace thaw::impl {

enum class ConvolutionKind : uint8_t { kPlanar, kDepthwise, kVolume };

// A checked convolution. A depthwise one is described as having a group for each channel.
struct ConvolutionGeometry {
  bool has_products() const {
    return window.InputShape().num_elements() > 0 && filter.num_elements() > 0 &&
           window.output_pixels() > 0;
  }
  Shape OutputShape() const { return window.OutputShape(filter.back()); }  // Channels last.

  Window window;
  Shape filter;  // [window..., input channels / groups, output channels]
};

// A forward op or a backward one, before any input is known.
struct ConvolutionAttrs {
  static StatusOr<ConvolutionAttrs> Parse(const Attrs& attrs, ConvolutionKind kind);

  // Each checks the inputs of its kind of op, but for those of a fused op's tail.
  StatusOr<ConvolutionGeometry> ResolveForward(const KernelContext& context) const;
  StatusOr<ConvolutionGeometry> ResolveInputBackprop(const KernelContext& context) const;
  StatusOr<ConvolutionGeometry> ResolveFilterBackprop(const KernelContext& context) const;

  ConvolutionKind kind = ConvolutionKind::kPlanar;
  WindowAttrs window;
};

// Checks a 2-D filter against the input's channels, and returns the output's. Any may be kUnknown.
StatusOr<int64_t> OutputChannels(ConvolutionKind kind, const Shape& filter, int64_t channels);

// Some versions of the backward ops take a tensor itself where others take its sizes.
bool TakesSizes(const OpCall& call, int input);
StatusOr<Shape> ShapeGivenBy(const KernelContext& context, int input);
// `input_sizes` may give only the height and the width.
Shape CompleteInputShape(Shape sizes, const WindowAttrs& attrs, const PartialShape& filter,
                         const PartialShape& grads);

// For any convolution op, forward or backward.
double ConvolutionFlops(const OpCall& call, std::span<const Shape> inputs,
                        std::span<const Shape> outputs);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_CONVOLUTION_GEOMETRY_H_
