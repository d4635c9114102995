#include "core/float16.h"

#include <cmath>

namespace thaw::impl {
namespace {

constexpr uint32_t kHalfInfinity = 0x7c00;
constexpr uint32_t kHalfQuietNan = 0x7e00;
constexpr int kDroppedBits = 13;                       // float has 23 fraction bits, half has 10.
constexpr uint32_t kExponentShift = (127 - 15) << 23;  // The difference of the two biases.

}  // namespace

Half::Half(float value) {
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000U;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) {
    bits = sign | kHalfQuietNan;
  } else if (magnitude >= 65520.0F) {  // Halfway from the largest half to the next power of two.
    bits = sign | kHalfInfinity;
  } else if (magnitude < 0x1p-14F) {  // Subnormals count in units of 2^-24.
    bits = sign | static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  } else {
    const uint32_t word = std::bit_cast<uint32_t>(magnitude) - kExponentShift;
    bits = sign | ((word + 0xfffU + ((word >> kDroppedBits) & 1U)) >> kDroppedBits);
  }
}

Half::operator float() const {
  const uint32_t rest = bits & 0x7fffU;
  float magnitude = 0;
  if (rest >= kHalfInfinity) {
    magnitude = std::bit_cast<float>(0x7f800000U | (rest << kDroppedBits));
  } else if (rest < 0x400U) {
    magnitude = static_cast<float>(rest) * 0x1p-24F;
  } else {
    magnitude = std::bit_cast<float>((rest << kDroppedBits) + kExponentShift);
  }
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

}  // namespace thaw::impl
