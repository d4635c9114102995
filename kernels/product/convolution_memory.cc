#include "kernels/product/convolution_memory.h"

#include <algorithm>

#include "kernels/product/winograd.h"
#include "kernels/product/winograd_tiling.h"
#include "kernels/simd/gemm_memory.h"

namespace thaw::impl {
namespace {

int64_t FloatBytes(const Shape& shape) {
  return shape.num_elements() * static_cast<int64_t>(sizeof(float));
}

// Winograd's method transforms the filter and a few tiles at a time; the direct one packs the
// filter, and pads a copy of the image.
int64_t ConvolutionScratchBytes(const OpCall& call, const Shape& image, const Shape& filter,
                                bool pads, int threads) {
  if (filter.rank() != 4) return 0;
  const StatusOr<WindowAttrs> window = WindowAttrs::Parse(call.attrs, 2);
  if (!window.ok()) return 0;
  const auto is_one = [](int64_t step) { return step == 1; };
  const int64_t transposed = window->channels_first ? 2 * FloatBytes(image) : 0;
  if (filter[0] == 3 && filter[1] == 3 && std::min(filter[2], filter[3]) >= 16 &&
      std::ranges::all_of(window->strides, is_one) &&
      std::ranges::all_of(window->dilations, is_one)) {
    const int64_t tiles = std::min<int64_t>(24 * threads, image.num_elements() / filter[2] / 16);
    return transposed + 36 * FloatBytes({filter[2] * filter[3] + tiles * (filter[2] + filter[3])});
  }
  return transposed + FloatBytes(filter) +
         (pads && filter[0] * filter[1] > 1 ? FloatBytes(image) : 0);
}

}  // namespace

int64_t ConstantFilterBytes(const ConvolutionGeometry& geometry) {
  const Shape& filter = geometry.filter;
  const int64_t whole = PackedBytes(filter.Product(0, 3), filter[3]);
  if (SuitsFewTiles(filter, geometry.window, {})) return whole;
  if (const auto tile =
          WinogradFilter::BestTile(filter, geometry.window, {}, /*is_constant=*/true)) {
    const int64_t pieces =
        tile == WinogradTile::kLineOfFour ? filter[0] * PiecesOfRow(filter[1]) : 1;
    return whole + TileInputs(*tile) * PackedBytes(pieces * filter[2], filter[3]);
  }
  return geometry.window.channels == filter[2] ? whole : 2 * whole;
}

int64_t FilterScratchBytes(const ConvolutionGeometry& geometry) {
  const bool is_transformed = SuitsFewTiles(geometry.filter, geometry.window, {});
  return (is_transformed ? 4 : 1) * FloatBytes(geometry.filter);  // 36 weights for every 9.
}

HiddenBytes ForwardConvolutionScratch(const OpCall& call, std::span<const Shape> inputs,
                                      int threads) {
  const bool pads = call.attrs.String("padding") != "VALID";
  return {.scratch = ConvolutionScratchBytes(call, inputs[0], inputs[1], pads, threads)};
}

HiddenBytes InputBackpropScratch(const OpCall& call, std::span<const Shape> inputs, int threads) {
  return {.scratch = FloatBytes(inputs[1]) +
                     ConvolutionScratchBytes(call, inputs[2], inputs[1], /*pads=*/true, threads)};
}

}  // namespace thaw::impl
