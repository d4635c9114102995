// Updates that several threads may make to one place. The simulator runs one thread at a time.
#ifndef THAW_KERNELS_CUDA_LAUNCH_ATOMICS_H_
#define THAW_KERNELS_CUDA_LAUNCH_ATOMICS_H_

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/cuda/driver/fault.h"
#include "kernels/cuda/launch/qualifiers.h"

namespace thaw::impl::gpu {

// *place = update(*place), for a T of 2, 4 or 8 bytes. `update` may be called several times.
template <typename T, typename Update>
THAW_DEVICE void AtomicUpdate(T* place, Update update) {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);
#ifdef __CUDACC__
  using Word = std::conditional_t<sizeof(T) == 2, unsigned short,
                                  std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>>;
  Word seen = *reinterpret_cast<volatile Word*>(place);
  while (true) {
    T value;
    memcpy(&value, &seen, sizeof(T));
    value = update(value);
    Word wanted;
    memcpy(&wanted, &value, sizeof(T));
    const Word found = atomicCAS(reinterpret_cast<Word*>(place), seen, wanted);
    if (found == seen) return;
    seen = found;
  }
#else
  *place = update(*place);
#endif
}

// Each returns the old value. For int32, uint32 and int64, and AtomicAdd for float and double too.
template <typename T>
THAW_DEVICE T AtomicAdd(T* place, T value) {
#ifdef __CUDACC__
  using Word = std::conditional_t<std::is_same_v<T, int64_t>, unsigned long long, T>;
  return static_cast<T>(atomicAdd(reinterpret_cast<Word*>(place), static_cast<Word>(value)));
#else
  const T old = *place;
  *place = old + value;
  return old;
#endif
}

template <typename T>
THAW_DEVICE T AtomicMin(T* place, T value) {
#ifdef __CUDACC__
  using Word = std::conditional_t<std::is_same_v<T, int64_t>, long long, T>;
  return atomicMin(reinterpret_cast<Word*>(place), static_cast<Word>(value));
#else
  const T old = *place;
  if (value < old) *place = value;
  return old;
#endif
}

template <typename T>
THAW_DEVICE T AtomicMax(T* place, T value) {
#ifdef __CUDACC__
  using Word = std::conditional_t<std::is_same_v<T, int64_t>, long long, T>;
  return atomicMax(reinterpret_cast<Word*>(place), static_cast<Word>(value));
#else
  const T old = *place;
  if (value > old) *place = value;
  return old;
#endif
}

// The queue goes on afterwards, so the caller must still keep within its memory.
THAW_DEVICE inline void Raise(const Fault& fault) { AtomicMin(fault.earliest, fault.ticket); }

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_LAUNCH_ATOMICS_H_
