// Device code: adjacent threads that work together on one row.
#ifndef THAW_KERNELS_CUDA_REDUCE_TEAM_H_
#define THAW_KERNELS_CUDA_REDUCE_TEAM_H_

#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/reduce/geometry.h"

namespace thaw::impl::gpu {

// A team's size is a power of two. Up to a warp, several share a block; a larger one is a block.
// Teams beyond the last item must still reach every Reduce and Scan.
class Team {
 public:
  // A row as short as a warp gets a lane for each element. A longer one gets threads that take
  // `share` each, as far as a block has them.
  static int SizeForRow(int64_t length, int share) {
    return std::max(TeamSizeFor(length, 1, kWarpTeam), TeamSizeFor(length, share, kMostThreads));
  }

  static Grid GridFor(int64_t items, int size) {
    if (size > kWarpSize) return {items, size};
    const int threads = static_cast<int>(
        std::min<int64_t>(kBlockTeam, CountParts(items * size, kWarpSize) * kWarpSize));
    return {CountParts(items * size, kBlockTeam), threads};
  }

  THAW_DEVICE Team(const Block& block, int size) : block_(block), size_(size) {}

  THAW_DEVICE int size() const { return size_; }
  THAW_DEVICE int member() const { return block_.thread() & (size_ - 1); }
  THAW_DEVICE int64_t item() const {
    return block_.index() * (block_.threads() / size_) + block_.thread() / size_;
  }

  // Every member gets the result.
  template <typename T, typename Combine>
  THAW_DEVICE T Reduce(T value, Combine combine) const {
    if (size_ > kWarpSize) return BlockReduce(block_, value, combine);
    for (int distance = size_ / 2; distance > 0; distance /= 2) {
      value = combine(value, block_.Shuffle(value, LaneOf(block_) ^ distance));
    }
    return value;
  }

  // The rest is for teams of at most a warp.
  template <typename T>
  THAW_DEVICE T From(int other_member, T value) const {
    if (size_ == 1) return value;
    return block_.Shuffle(value, LaneOf(block_) - member() + (other_member & (size_ - 1)));
  }

  // Combines the values of the members up to and including this one.
  template <typename T, typename Combine>
  THAW_DEVICE T Scan(T value, Combine combine) const {
    for (int distance = 1; distance < size_; distance *= 2) {
      const T earlier = From(member() - distance, value);
      if (member() >= distance) value = combine(earlier, value);
    }
    return value;
  }

 private:
  const Block& block_;
  int size_;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_TEAM_H_
