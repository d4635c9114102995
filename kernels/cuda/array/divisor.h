#ifndef THAW_KERNELS_CUDA_ARRAY_DIVISOR_H_
#define THAW_KERNELS_CUDA_ARRAY_DIVISOR_H_

#include <bit>
#include <cstdint>

namespace thaw::impl::gpu {

// Divides by multiplying where both numbers have at most 31 bits, as a GPU takes about a hundred
// instructions for a 64-bit division. The method is Granlund and Montgomery's.
class Divisor {
 public:
  constexpr Divisor() = default;
  // Zero is allowed, for a loop that then has nothing to do.
  constexpr explicit Divisor(int64_t value) : value_(value) {
    if (value <= 0 || value >> kShortBits != 0) return;
    shift_ = std::bit_width(static_cast<uint64_t>(value - 1));
    multiplier_ = static_cast<uint32_t>((((int64_t{1} << shift_) - value) << 32) / value + 1);
  }

  constexpr int64_t value() const { return value_; }

  // `number` must not be negative.
  constexpr int64_t Into(int64_t number) const {
    if ((number | value_) >> kShortBits != 0) return number / value_;
    return IntoShort(static_cast<uint32_t>(number));
  }

  // For a caller that knows both numbers to have at most 31 bits.
  constexpr uint32_t IntoShort(uint32_t number) const {
    return (static_cast<uint32_t>(uint64_t{number} * multiplier_ >> 32) + number) >> shift_;
  }

  // Takes the last coordinate off a row-major position, and returns it.
  constexpr int64_t Peel(int64_t& position) const {
    const int64_t whole = position;
    position = Into(whole);
    return whole - position * value_;
  }

 private:
  static constexpr int kShortBits = 31;

  int64_t value_ = 1;
  uint32_t multiplier_ = 1;
  uint32_t shift_ = 0;
};

// No test has tensors this large.
static_assert(Divisor(7).Into(0x7fffffff) == 0x7fffffff / 7);
static_assert(Divisor(0x7fffffff).Into(0x7fffffff) == 1);
static_assert(Divisor(0x7fffffff).Into(0x7ffffffe) == 0);
static_assert(Divisor(7).Into(int64_t{7} << 40) == int64_t{1} << 40);
static_assert(Divisor(int64_t{1} << 40).Into(5) == 0);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_DIVISOR_H_
