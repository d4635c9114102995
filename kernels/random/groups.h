// How blocks become numbers. Which bits make which number is TensorFlow's choice throughout, so
// that a seed gives the same tensor. Device code shares these.
#ifndef THAW_KERNELS_RANDOM_GROUPS_H_
#define THAW_KERNELS_RANDOM_GROUPS_H_

#include <array>
#include <cmath>
#include <numbers>

#include "core/dtype.h"
#include "kernels/random/philox.h"

namespace thaw::impl {

// The numbers that one block makes: two words for each wide one, and otherwise one.
// Halves are drawn as float.
template <typename T>
using Group = std::array<T, sizeof(T) == 8 ? 2 : 4>;

// Each number is one that `dtype` holds exactly.
template <typename T>
constexpr Group<T> UniformGroup(const PhiloxBlock& block, DType dtype = kDTypeOf<T>) {
  if constexpr (sizeof(T) == 8) {
    return {UnitDouble(block[0], block[1]), UnitDouble(block[2], block[3])};
  } else {
    const int spare_bits = dtype == DType::kHalf ? 13 : dtype == DType::kBfloat16 ? 16 : 0;
    return {UnitFloat(block[0] << spare_bits), UnitFloat(block[1] << spare_bits),
            UnitFloat(block[2] << spare_bits), UnitFloat(block[3] << spare_bits)};
  }
}

// The Box-Muller transform, of each pair of uniform numbers.
template <typename T>
constexpr Group<T> NormalGroup(const PhiloxBlock& block) {
  constexpr auto kLeast = static_cast<T>(1e-7);  // Keeps the logarithm finite.
  Group<T> group = UniformGroup<T>(block);
  for (size_t i = 0; i < group.size(); i += 2) {
    const T radius = std::sqrt(-2 * std::log(group[i] < kLeast ? kLeast : group[i]));
    const auto angle = static_cast<T>(2 * std::numbers::pi * group[i + 1]);
    group[i] = std::sin(angle) * radius;
    group[i + 1] = std::cos(angle) * radius;
  }
  return group;
}

// Normal numbers within two of zero. A group may have to draw again, so each starts far from
// the last.
template <typename T>
constexpr Group<T> TruncatedNormalGroup(const Philox& stream, uint64_t index) {
  constexpr uint64_t kStride = Group<T>().size() * kBlocksPerOutput / PhiloxBlock().size();
  Group<T> group = {};
  size_t filled = 0;
  for (uint64_t block = index * kStride;; ++block) {
    for (const T value : NormalGroup<T>(stream.BlockAt(block))) {
      if (std::abs(value) < 2) group[filled++] = value;
      if (filled == group.size()) return group;
    }
  }
}

// In the bits of the dtype, which wrap. A count of zero stands for all its values.
struct IntegerRange {
  uint64_t first = 0;
  uint64_t count = 0;
};

template <typename Bits>
constexpr Group<Bits> IntegerGroup(const PhiloxBlock& block, const IntegerRange& range) {
  auto group = std::bit_cast<Group<Bits>>(block);  // The low word comes first.
  if (const auto count = static_cast<Bits>(range.count); count != 0) {
    for (Bits& bits : group) bits = static_cast<Bits>(range.first) + bits % count;
  }
  return group;
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RANDOM_GROUPS_H_
