// The memory that the CPU's convolutions take, for forecasts.
#ifndef THAW_KERNELS_PRODUCT_CONVOLUTION_MEMORY_H_
#define THAW_KERNELS_PRODUCT_CONVOLUTION_MEMORY_H_

#include <cstdint>
#include <span>

#include "kernels/product/convolution_geometry.h"

namespace thaw::impl {

// Of a ConstantFilter, once it has met such an input.
int64_t ConstantFilterBytes(const ConvolutionGeometry& geometry);
// The part of ForwardConvolutionScratch that holds a filter which is not constant.
int64_t FilterScratchBytes(const ConvolutionGeometry& geometry);

// For planar ops.
HiddenBytes ForwardConvolutionScratch(const OpCall& call, std::span<const Shape> inputs,
                                      int threads);
HiddenBytes InputBackpropScratch(const OpCall& call, std::span<const Shape> inputs, int threads);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_CONVOLUTION_MEMORY_H_
