// The two 16-bit floating-point formats. They only store: arithmetic is done in float.
#ifndef THAW_CORE_FLOAT16_H_
#define THAW_CORE_FLOAT16_H_

#include <bit>
#include <cstdint>

namespace thaw::impl {

// IEEE 754 binary16.
struct Half {
  Half() = default;
  explicit Half(float value);  // Rounds to nearest, ties to even.
  explicit operator float() const;

  uint16_t bits;
};

// The upper half of a float.
struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value) {  // Rounds to nearest, ties to even.
    const auto word = std::bit_cast<uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits = is_nan ? (word >> 16) | 0x40U : (word + 0x7fffU + ((word >> 16) & 1U)) >> 16;
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_FLOAT16_H_
