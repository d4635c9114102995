// Walking over the pixels that a window covers, with the channels last.
#ifndef THAW_KERNELS_NN_TAPS_H_
#define THAW_KERNELS_NN_TAPS_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/tensor.h"
#include "kernels/product/window.h"

namespace thaw::impl {

// The window of one output pixel. Pixels are numbered through the whole batch.
class PlacedWindow {
 public:
  PlacedWindow(const Window& window, int64_t pixel);

  int64_t live_taps() const { return taps_[0].count() * taps_[1].count() * taps_[2].count(); }
  const TapRange& taps(int axis) const { return taps_[axis]; }

  // The input pixel at the start of the row that these taps read.
  int64_t RowStart(int64_t depth_tap, int64_t height_tap) const {
    const int64_t plane =
        image_ * window_.depth().input + window_.depth().InputAt(out_[0], depth_tap);
    return (plane * window_.height().input + window_.height().InputAt(out_[1], height_tap)) *
           window_.width().input;
  }

  // Calls `body(tap, input_pixel)` in row-major order, leaving out the padding.
  template <typename Body>
  void ForEachTap(const Body& body) const {
    for (int64_t z = taps_[0].first; z < taps_[0].last; ++z) {
      for (int64_t y = taps_[1].first; y < taps_[1].last; ++y) {
        const int64_t row_tap = (z * window_.height().size + y) * window_.width().size;
        const int64_t row = RowStart(z, y);
        for (int64_t x = taps_[2].first; x < taps_[2].last; ++x) {
          body(row_tap + x, row + window_.width().InputAt(out_[2], x));
        }
      }
    }
  }

 private:
  const Window& window_;
  int64_t image_;
  std::array<int64_t, 3> out_;
  std::array<TapRange, 3> taps_;
};

// Calls `body(placed, output_pixel)` for every window. Windows overlap, so an image is one task.
template <typename Body>
void ForEachWindowByImage(const Window& window, ThreadPool& pool, const Body& body) {
  if (window.channels == 0 || window.output_pixels() == 0) return;
  const int64_t pixels = window.output_pixels();
  const double cost = static_cast<double>(window.taps()) * pixels * window.channels;
  pool.ParallelFor(window.batch, cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin * pixels; i < end * pixels; ++i) body(PlacedWindow(window, i), i);
  });
}

// Some of the channels of a plain tensor.
struct ChannelRange {
  int64_t first = 0;
  int64_t count = 0;
};

// Fills `patches`, which is [pixels, taps, channels.count], from the windows of the output
// pixels that start at `first_pixel`. Padding is zero.
void GatherPatches(const Tensor& input, const Window& window, ChannelRange channels,
                   int64_t first_pixel, Tensor& patches, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_NN_TAPS_H_
