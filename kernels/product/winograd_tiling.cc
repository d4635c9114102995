#include "kernels/product/winograd_tiling.h"

#include <algorithm>

namespace thaw::impl {
namespace {

int64_t TilesAlong(const WindowAxis& axis, int size) { return (axis.output + size - 1) / size; }

}  // namespace

bool SuitsSquareTiles(const Shape& filter, const Window& window) {
  constexpr int64_t kLeastChannels = 16;
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return window.spatial_rank == 2 && is_plain(window.height()) && is_plain(window.width()) &&
         filter[2] == window.channels && std::min(filter[2], filter[3]) >= kLeastChannels;
}

int64_t TileCount(const Window& window, WinogradTile tile) {
  return window.batch * TilesAlong(window.height(), TileHeight(tile)) *
         TilesAlong(window.width(), TileWidth(tile));
}

WinogradTiling::WinogradTiling(const Window& window, WinogradTile tile, int64_t output_channels)
    : window_(window),
      tile_(tile),
      output_channels_(output_channels),
      zeros_(Tensor::Zeros(DType::kFloat, {std::max(window.channels, output_channels)})) {}

WinogradTiling::Corner WinogradTiling::CornerOf(int64_t index) const {
  const int64_t across = TilesAlong(window_.width(), TileWidth(tile_));
  const int64_t down = TilesAlong(window_.height(), TileHeight(tile_));
  return {index / across / down, index / across % down * TileHeight(tile_),
          index % across * TileWidth(tile_)};
}

void WinogradTiling::FindInputs(const float* input, const Corner& corner, int64_t row,
                                int64_t first, int count, const float** pixels) const {
  const WindowAxis& height = window_.height();
  const WindowAxis& width = window_.width();
  const int64_t y = height.InputAt(corner.y, row);
  const uint64_t inside = y >= 0 && y < height.input ? width.input : 0;
  const int64_t start = (corner.image * height.input + y) * width.input;
  const int64_t channels = window_.channels;
  const auto* zeros = zeros_.data<float>();
  for (int64_t i = 0, x = width.InputAt(corner.x, first); i < count; ++i, ++x) {
    pixels[i] = static_cast<uint64_t>(x) < inside ? input + (start + x) * channels : zeros;
  }
}

void WinogradTiling::ReadChannels(const float* input, int64_t channels, int64_t index, float* to,
                                  int64_t stride) const {
  const Corner corner = CornerOf(index);
  const int span = TileWidth(tile_) + 2;
  const float* pixels[TileInputs(WinogradTile::kFourByFour)];
  for (int64_t row = 0; row < span; ++row)
    FindInputs(input, corner, row, 0, span, pixels + row * span);
  TransformInputTile(tile_, pixels, channels, to, stride);
}

void WinogradTiling::ReadInputs(const float* input, int64_t index, float* to,
                                int64_t stride) const {
  if (tile_ != WinogradTile::kLineOfFour)
    return ReadChannels(input, window_.channels, index, to, stride);
  const Corner corner = CornerOf(index);
  const float* pixels[TileInputs(WinogradTile::kLineOfFour)];
  for (int64_t row = 0; row < window_.height().size; ++row) {
    for (int64_t tap = 0; tap < window_.width().size; tap += 3, to += window_.channels) {
      FindInputs(input, corner, row, tap, std::size(pixels), pixels);
      TransformInputTile(tile_, pixels, window_.channels, to, stride);
    }
  }
}

void WinogradTiling::ReadGradients(const float* grads, int64_t index, float* to,
                                   int64_t stride) const {
  const int64_t height = window_.height().output;
  const int64_t width = window_.width().output;
  const Corner corner = CornerOf(index);
  const float* pixels[16];
  const float** next = pixels;
  for (int64_t y = corner.y; y < corner.y + 4; ++y) {
    for (int64_t x = corner.x; x < corner.x + 4; ++x) {
      const int64_t pixel = (corner.image * height + y) * width + x;
      *next++ = y < height && x < width ? grads + pixel * output_channels_ : zeros_.data<float>();
    }
  }
  TransformGradientTile(pixels, output_channels_, to, stride);
}

bool WinogradTiling::WriteOutputs(const float* products, int64_t stride, int64_t index,
                                  const GemmOutput& output) const {
  const int64_t height = window_.height().output;
  const int64_t width = window_.width().output;
  const Corner corner = CornerOf(index);
  return TransformOutputTile(
      tile_, products, stride,
      {.rows = std::min<int64_t>(TileHeight(tile_), height - corner.y),
       .columns = std::min<int64_t>(TileWidth(tile_), width - corner.x),
       .channels = output_channels_,
       .image_width = width,
       .first_pixel = output.From((corner.image * height + corner.y) * width + corner.x, 0)});
}

}  // namespace thaw::impl
