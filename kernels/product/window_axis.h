// One axis of a sliding window. All is constexpr, so that device code can use it.
#ifndef THAW_KERNELS_PRODUCT_WINDOW_AXIS_H_
#define THAW_KERNELS_PRODUCT_WINDOW_AXIS_H_

#include <algorithm>
#include <cstdint>

namespace thaw::impl {

// Tap t of output o reads input `o * stride + t * dilation - pad_before`, where that exists.
struct WindowAxis {
  constexpr int64_t extent() const { return (size - 1) * dilation + 1; }
  constexpr int64_t InputAt(int64_t out, int64_t tap) const {
    return out * stride + tap * dilation - pad_before;
  }

  int64_t input = 1;
  int64_t output = 1;
  int64_t size = 1;  // In taps.
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
};

// The taps [first, last) of one output that fall on the input, not on the padding.
struct TapRange {
  constexpr TapRange(const WindowAxis& axis, int64_t out) {
    const int64_t start = axis.InputAt(out, 0);
    const auto taps_before = [&](int64_t position) {
      const int64_t distance = std::max<int64_t>(position - start, 0);
      const int64_t taps =
          axis.dilation == 1 ? distance : (distance + axis.dilation - 1) / axis.dilation;
      return std::min(taps, axis.size);
    };
    first = taps_before(0);
    last = taps_before(axis.input);
  }

  constexpr int64_t count() const { return last - first; }

  int64_t first = 0;
  int64_t last = 0;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_WINDOW_AXIS_H_
