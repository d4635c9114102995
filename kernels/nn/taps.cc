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
  const WindowAxis& width = window.width();
  const bool taps_adjoin = width.dilation == 1 && channels.count == window.channels;
  const char* from = input.data<char>() + channels.first * element;
  const size_t pixel_bytes = window.channels * element;
  pool.ParallelFor(patches.dim(0), taps * (4 + tap_bytes / 16.0), [&](int64_t i, int64_t end) {
    while (i < end) {
      // The windows of one line of outputs cover the same rows.
      const PlacedWindow line(window, first_pixel + i);
      const bool has_all_rows = line.taps(0).count() * line.taps(1).count() * width.size == taps;
      for (int64_t out = (first_pixel + i) % width.output; out < width.output && i < end;
           ++out, ++i) {
        const TapRange columns(width, out);
        const int64_t run = taps_adjoin ? columns.count() : 1;
        char* patch = patches.data<char>() + i * taps * tap_bytes;
        if (!has_all_rows || columns.count() < width.size) std::memset(patch, 0, taps * tap_bytes);
        for (int64_t z = line.taps(0).first; z < line.taps(0).last; ++z) {
          for (int64_t y = line.taps(1).first; y < line.taps(1).last; ++y) {
            for (int64_t x = columns.first; x < columns.last; x += run) {
              std::memcpy(patch + ((z * window.height().size + y) * width.size + x) * tap_bytes,
                          from + (line.RowStart(z, y) + width.InputAt(out, x)) * pixel_bytes,
                          run * tap_bytes);
            }
          }
        }
      }
    }
  });
}

}  // namespace thaw::impl
