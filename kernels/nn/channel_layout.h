// The passes of batch norm over a tensor. Float32 with the channels last is tuned.
#ifndef THAW_KERNELS_NN_CHANNEL_LAYOUT_H_
#define THAW_KERNELS_NN_CHANNEL_LAYOUT_H_

#include <type_traits>

#include "core/thread_pool.h"
#include "kernels/nn/normalization.h"
#include "kernels/simd/channels.h"

namespace thaw::impl {

struct ChannelLayout : ChannelSizes {
  // Doubles of shape [2, channels]: the sums of u, and of u v. They do not depend on the threads.
  Tensor Sums(const CentredRows& u, const CentredRows& v, ThreadPool& pool) const;

  // result = (x - centre) * factor + offset. It may overwrite x.
  template <typename T>
  void Scale(const T* x, const T* centre, const T* factor, const T* offset, T* result,
             ThreadPool& pool) const {
    pool.ParallelFor(outer, channels * inner / 2.0, [&](int64_t begin, int64_t end) {
      if constexpr (std::is_same_v<T, float>) {
        if (inner == 1) {
          return ScaleColumns({x + begin * channels, centre}, factor, offset, end - begin, channels,
                              result + begin * channels);
        }
      }
      Visit(begin, end,
            [=](int64_t i, int64_t c) { result[i] = (x[i] - centre[c]) * factor[c] + offset[c]; });
    });
  }

  // result = (u - v * share) * factor. It may overwrite u.
  void Project(const CentredRows& u, const CentredRows& v, const float* share, const float* factor,
               float* result, ThreadPool& pool) const;

  // Calls `body(element, channel)` for a range of the outer axis, in memory order.
  template <typename Body>
  void Visit(int64_t block, int64_t end_block, const Body& body) const {
    for (int64_t i = block * channels * inner; block < end_block; ++block) {
      for (int64_t c = 0; c < channels; ++c) {
        for (const int64_t end = i + inner; i < end; ++i) body(i, c);
      }
    }
  }
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_NN_CHANNEL_LAYOUT_H_
