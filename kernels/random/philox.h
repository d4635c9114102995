// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
#ifndef THAW_KERNELS_RANDOM_PHILOX_H_
#define THAW_KERNELS_RANDOM_PHILOX_H_

#include <array>
#include <bit>
#include <cstdint>

namespace thaw::impl {

using PhiloxBlock = std::array<uint32_t, 4>;

constexpr uint64_t JoinWords(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }

// A place in a stream of blocks. Each block depends only on the key and its own counter,
// so threads can share a stream out and still give the same numbers.
struct Philox {
  constexpr PhiloxBlock BlockAt(uint64_t offset) const {
    constexpr uint64_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
    constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
    const Philox at = Advanced(offset);
    uint32_t a = at.counter_low;
    uint32_t b = at.counter_low >> 32;
    uint32_t c = at.counter_high;
    uint32_t d = at.counter_high >> 32;
    uint32_t key_low = key;
    uint32_t key_high = key >> 32;
#ifndef __CUDACC__  // nvcc unrolls it unasked.
#pragma GCC unroll 10
#endif
    for (int round = 0; round < 10; ++round) {
      const uint64_t first = kMultipliers[0] * a;
      const uint64_t second = kMultipliers[1] * c;
      a = (second >> 32) ^ b ^ key_low;
      b = second;
      c = (first >> 32) ^ d ^ key_high;
      d = first;
      key_low += kKeySteps[0];
      key_high += kKeySteps[1];
    }
    return {a, b, c, d};
  }

  constexpr Philox Advanced(uint64_t blocks) const {
    const uint64_t low = counter_low + blocks;
    return {key, low, counter_high + (low < blocks ? 1 : 0)};
  }

  uint64_t key = 0;
  uint64_t counter_low = 0;
  uint64_t counter_high = 0;
};

// TensorFlow moves a node's stream on by this many blocks for each number that it makes.
inline constexpr uint64_t kBlocksPerOutput = 256;

// In [0, 1): the low bits are the mantissa of a number in [1, 2).
constexpr float UnitFloat(uint32_t word) {
  return std::bit_cast<float>((word & 0x7FFFFFU) | 0x3F800000U) - 1.0F;
}
constexpr double UnitDouble(uint32_t high, uint32_t low) {
  return std::bit_cast<double>(JoinWords(low, (high & 0xFFFFFU) | 0x3FF00000U)) - 1.0;
}

// Reads a stream one word at a time.
class RandomWords {
 public:
  explicit RandomWords(const Philox& stream, uint64_t skipped = 0)
      : stream_(stream), used_(skipped) {
    if (used_ % block_.size() != 0) block_ = stream_.BlockAt(used_ / block_.size());
  }

  uint32_t Next() {
    if (used_ % block_.size() == 0) block_ = stream_.BlockAt(used_ / block_.size());
    return block_[used_++ % block_.size()];
  }
  uint64_t Next64() {
    const uint32_t low = Next();
    return JoinWords(low, Next());
  }
  double NextUnitDouble() {
    const uint32_t high = Next();
    return UnitDouble(high, Next());
  }

 private:
  Philox stream_;
  PhiloxBlock block_ = {};
  uint64_t used_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RANDOM_PHILOX_H_
