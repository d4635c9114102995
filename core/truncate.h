// Rounding a float towards zero. Device code shares these.
#ifndef THAW_CORE_TRUNCATE_H_
#define THAW_CORE_TRUNCATE_H_

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace thaw::impl {

// C++ leaves a float outside an integer's range undefined. This gives what x86
// gives, and so TensorFlow there: the lowest value of the register, then wrapped.
template <typename To, typename From>
constexpr To TruncateToInteger(From value) {
  if constexpr (std::is_same_v<To, uint64_t>) {
    if (value >= From{0x1p63} && value < From{0x1p64}) return static_cast<To>(value);
  }
  constexpr bool kFitsInt32 = sizeof(To) < 4 || std::is_same_v<To, int32_t>;
  using Register = std::conditional_t<kFitsInt32, int32_t, int64_t>;
  constexpr Register kLowest = std::numeric_limits<Register>::min();
  const bool fits = value >= static_cast<From>(kLowest) && value < -static_cast<From>(kLowest);
  return static_cast<To>(fits ? static_cast<Register>(value) : kLowest);
}

// Clears the lowest `count` bits of the mantissa, unless that could turn NaN into infinity.
template <typename T>
constexpr T WithoutLowBits(T value, int count) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const bool is_nan = value != value;  // NOLINT(misc-redundant-expression)
  return is_nan ? value : std::bit_cast<T>(std::bit_cast<Bits>(value) >> count << count);
}

}  // namespace thaw::impl

#endif  // THAW_CORE_TRUNCATE_H_
