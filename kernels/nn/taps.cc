#include "kernels/nn/taps.h"

#include <cstring>

namespace thaw::impl {

PlacedWindow::PlacedWindow(const Window& window, int64_t pixel)
    : window_(window),
      image_(pixel / window.output_pixels()),
      out_{pixel / (window.width().output * window.height().output) % window.depth().output,
           pixel / window.width().output % window.height().output, pixel % window.width().output},
      taps_{TapRange(window.depth(), out_[0]), TapRange(window.height(), out_[1]),
            TapRange(window.width(), out_[2])} {}

void GatherPatches(const Tensor& input, const Window& window, ChannelRange channels,
                   int64_t first_pixel, Tensor& patches, ThreadPool& pool) {
  if (patches.size() == 0) return;
  const size_t element = SizeOf(input.dtype());
  const size_t tap_bytes = channels.count * element;
  const int64_t taps = window.taps();
  pool.ParallelFor(patches.dim(0), taps * (8 + tap_bytes / 16.0), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const PlacedWindow placed(window, first_pixel + i);
      char* patch = patches.data<char>() + i * taps * tap_bytes;
      if (placed.live_taps() < taps) std::memset(patch, 0, taps * tap_bytes);
      placed.ForEachTap([&](int64_t tap, int64_t pixel) {
        std::memcpy(patch + tap * tap_bytes,
                    input.data<char>() + (pixel * window.channels + channels.first) * element,
                    tap_bytes);
      });
    }
  });
}

}  // namespace thaw::impl
