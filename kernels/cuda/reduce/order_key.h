// Device code: one kernel compares elements of every real dtype, through unsigned keys.
#ifndef THAW_KERNELS_CUDA_REDUCE_ORDER_KEY_H_
#define THAW_KERNELS_CUDA_REDUCE_ORDER_KEY_H_

#include <bit>
#include <cstdint>

#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/reduce/fold.h"
#include "kernels/cuda/reduce/key_bits.h"

namespace thaw::impl::gpu {

inline constexpr uint64_t kNanKey = ~uint64_t{0};

template <typename Word, typename T>
THAW_DEVICE uint64_t FloatOrderKey(T value) {
  constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
  if (IsUnordered(value)) return kNanKey;
  const Word bits = value == 0 ? 0 : std::bit_cast<Word>(value);
  return (bits & kSign) != 0 ? ~bits : bits | kSign;
}

// Keys are in the order of the numbers, with NaN on top, and are equal for the two zeros.
THAW_DEVICE inline uint64_t OrderKey(const void* data, DType dtype, int64_t i) {
  if ((kHalves | DType::kFloat).contains(dtype)) {
    return FloatOrderKey<uint32_t>(Load<float>(data, dtype, i));
  }
  if (dtype == DType::kDouble) return FloatOrderKey<uint64_t>(Load<double>(data, dtype, i));
  const auto bits = static_cast<uint64_t>(Load<int64_t>(data, dtype, i));
  return IsAmong(kSigned, dtype) ? bits + (uint64_t{1} << (OrderKeyBits(dtype) - 1)) : bits;
}

// The key that zero has.
constexpr uint64_t ZeroKey(DType dtype) {
  return (kFloats | kSigned).contains(dtype) ? uint64_t{1} << (OrderKeyBits(dtype) - 1) : 0;
}

// For an element of 1, 2, 4 or 8 bytes.
THAW_DEVICE inline void CopyElement(const void* from, int64_t i, void* to, int64_t j,
                                    size_t width) {
  if (width == 4) {
    static_cast<uint32_t*>(to)[j] = static_cast<const uint32_t*>(from)[i];
  } else if (width == 8) {
    static_cast<uint64_t*>(to)[j] = static_cast<const uint64_t*>(from)[i];
  } else if (width == 2) {
    static_cast<uint16_t*>(to)[j] = static_cast<const uint16_t*>(from)[i];
  } else {
    static_cast<uint8_t*>(to)[j] = static_cast<const uint8_t*>(from)[i];
  }
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_ORDER_KEY_H_
