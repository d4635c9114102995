// Routines that only move data count in units: the widest loads that the addresses allow.
#ifndef THAW_KERNELS_CUDA_ARRAY_UNITS_H_
#define THAW_KERNELS_CUDA_ARRAY_UNITS_H_

#include <cstdint>

namespace thaw::impl::gpu {

// The axes that one launch can walk, once neighbours are merged. More take several launches.
inline constexpr int kMostWalkedAxes = 8;

// Finds the largest power of two, up to 16 bytes, that divides all that it is shown.
class UnitFinder {
 public:
  UnitFinder& Fit(int64_t bytes) {
    bits_ |= bytes;
    return *this;
  }
  UnitFinder& FitAddress(const void* address) { return Fit(reinterpret_cast<intptr_t>(address)); }

  int bytes() const { return static_cast<int>(bits_ & -bits_); }

 private:
  int64_t bits_ = 16;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_UNITS_H_
