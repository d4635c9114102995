// Float32 max and average pooling with the channels last, a row of outputs or a window at a time.
#ifndef THAW_KERNELS_SIMD_POOLING_H_
#define THAW_KERNELS_SIMD_POOLING_H_

#include <cstdint>
#include <span>

namespace thaw::impl {

// The maximum of a window that holds a NaN is NaN. Padding takes no part in either.
enum class PoolKind : uint8_t { kMax, kAverage };

// The rows of an image that one row of windows covers. Each window must cover some pixel.
struct PoolBand {
  const float* data = nullptr;  // The start of the first row.
  int64_t planes = 1;
  int64_t plane_stride = 0;  // In elements.
  int64_t rows = 1;          // Adjacent ones, in each plane.
  int64_t width = 0;
  int64_t channels = 0;
  // Along the row, window i starts at pixel `i * stride - pad_before`.
  int64_t windows = 0;
  int64_t window_size = 1;
  int64_t stride = 1;
  int64_t pad_before = 0;
};

// `output` is [windows, channels].
void PoolRow(PoolKind kind, const PoolBand& band, float* output);

// The gradient of max pooling for one window, whose pixels start at `offsets` in both `input`
// and `sums`. Each channel of `gradient` is added where that channel has its first maximum.
void AddAtMaxima(const float* input, std::span<const int64_t> offsets, const float* gradient,
                 int64_t channels, float* sums);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_POOLING_H_
