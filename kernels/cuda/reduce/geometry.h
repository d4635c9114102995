// How host and device code share out the lines of a tensor among teams of threads.
#ifndef THAW_KERNELS_CUDA_REDUCE_GEOMETRY_H_
#define THAW_KERNELS_CUDA_REDUCE_GEOMETRY_H_

#include <algorithm>
#include <bit>
#include <cstdint>

namespace thaw::impl::gpu {

inline constexpr int kWarpTeam = 32;
inline constexpr int kBlockTeam = 256;

constexpr int64_t CountParts(int64_t total, int64_t part) { return (total + part - 1) / part; }

// The power of two, at most `largest`, that leaves each member about `share` of `length` items.
constexpr int TeamSizeFor(int64_t length, int share, int largest) {
  return static_cast<int>(
      std::bit_ceil(static_cast<uint32_t>(std::min<int64_t>(CountParts(length, share), largest))));
}

// A tensor seen as [outer, length, inner], whose lines along the middle axis are cut into pieces.
struct Lines {
  constexpr int64_t count() const { return outer * inner; }
  // Cuts each line into at most `wanted` pieces, none of them empty.
  constexpr void Cut(int64_t wanted) {
    if (wanted <= 1) return;
    piece_length = CountParts(length, wanted);
    pieces = CountParts(length, piece_length);
  }

  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
  int64_t pieces = 1;
  int64_t piece_length = length;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_GEOMETRY_H_
