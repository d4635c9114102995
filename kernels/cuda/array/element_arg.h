#ifndef THAW_KERNELS_CUDA_ARRAY_ELEMENT_ARG_H_
#define THAW_KERNELS_CUDA_ARRAY_ELEMENT_ARG_H_

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/launch/qualifiers.h"

namespace thaw::impl::gpu {

// One element of any dtype, which is in device memory or travels with the launch.
struct ElementArg {
  // A unit, at least as wide as the element, that is full of copies of it.
  template <typename T>
  THAW_DEVICE T Repeated() const {
    const uint64_t ones = width == 1   ? 0x0101010101010101
                          : width == 2 ? 0x0001000100010001
                          : width == 4 ? 0x0000000100000001
                                       : 1;
    const uint64_t low = Word(0) * ones;
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(low);
    } else {
      return {{low, width == 16 ? Word(1) : low}};
    }
  }

  THAW_DEVICE uint64_t Word(int i) const {
    if (on_device == nullptr) return words[i];
    if (width == 1) return *static_cast<const uint8_t*>(on_device);
    if (width == 2) return *static_cast<const uint16_t*>(on_device);
    if (width == 4) return *static_cast<const uint32_t*>(on_device);
    return static_cast<const uint64_t*>(on_device)[i];
  }

  const void* on_device = nullptr;
  uint64_t words[2] = {};
  int width = 1;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_ELEMENT_ARG_H_
