// Reading and writing the elements of tensors in device code. There are two ways to serve many
// dtypes with few kernels: move data by its width, and compute in a wide type, converting on the
// way.
#ifndef THAW_KERNELS_CUDA_LAUNCH_ELEMENTS_H_
#define THAW_KERNELS_CUDA_LAUNCH_ELEMENTS_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/dtype.h"
#include "kernels/cuda/launch/queue.h"

namespace thaw::impl::gpu {

// The instructions themselves, as cuda_fp16.h and cuda_bf16.h are slow to compile.
THAW_DEVICE inline float Widen(Half value) {
#ifdef __CUDACC__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
#else
  return static_cast<float>(value);
#endif
}

THAW_DEVICE inline float Widen(BFloat16 value) {
  return std::bit_cast<float>(uint32_t{value.bits} << 16);
}

THAW_DEVICE inline Half ToHalf(float value) {
#ifdef __CUDACC__
  Half narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(value));
  return narrow;
#else
  return Half(value);
#endif
}

THAW_DEVICE inline BFloat16 ToBFloat16(float value) {
  const auto word = std::bit_cast<uint32_t>(value);
  BFloat16 narrow;
  narrow.bits =
      value != value ? (word >> 16) | 0x40U : (word + 0x7fffU + ((word >> 16) & 1U)) >> 16;
  return narrow;
}

// Calls `body<T>()` for the type in which `dtype` is computed, where that is one of `kSet`:
// float for half, bfloat16 and float; double; int64 for every integer type and bool.
template <DTypeSet kSet, typename Body>
void ForComputeType(DType dtype, Queue& queue, Body body) {
  if constexpr (kSet.contains(DType::kFloat)) {
    if ((kHalves | DType::kFloat).contains(dtype)) return body.template operator()<float>();
  }
  if constexpr (kSet.contains(DType::kDouble)) {
    if (dtype == DType::kDouble) return body.template operator()<double>();
  }
  if constexpr (kSet.contains(DType::kInt64)) {
    if ((kIntegers | DType::kBool).contains(dtype)) return body.template operator()<int64_t>();
  }
  queue.Fail("the routine cannot compute in this dtype");
}

// For all three. nvcc cannot take a DTypeSet as a default template argument.
template <typename Body>
void ForComputeType(DType dtype, Queue& queue, Body body) {
  constexpr DTypeSet kAll = kWideFloats | DType::kInt64;
  ForComputeType<kAll>(dtype, queue, body);
}

// Element `i`, in the compute type T of `dtype`. All threads take the same branch, so it is cheap.
template <typename T>
THAW_DEVICE T Load(const void* data, DType dtype, int64_t i) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::kFloat) return static_cast<const float*>(data)[i];
    if (dtype == DType::kHalf) return Widen(static_cast<const Half*>(data)[i]);
    return Widen(static_cast<const BFloat16*>(data)[i]);
  } else if constexpr (std::is_same_v<T, double>) {
    return static_cast<const double*>(data)[i];
  } else {
    static_assert(std::is_same_v<T, int64_t>);
    if (dtype == DType::kInt32) return static_cast<const int32_t*>(data)[i];
    if (dtype == DType::kInt64 || dtype == DType::kUint64) return static_cast<const T*>(data)[i];
    if (dtype == DType::kUint32) return static_cast<const uint32_t*>(data)[i];
    if (dtype == DType::kInt16) return static_cast<const int16_t*>(data)[i];
    if (dtype == DType::kUint16) return static_cast<const uint16_t*>(data)[i];
    if (dtype == DType::kInt8) return static_cast<const int8_t*>(data)[i];
    return static_cast<const uint8_t*>(data)[i];
  }
}

// The reverse of Load. Integers wrap.
template <typename T>
THAW_DEVICE void Store(void* data, DType dtype, int64_t i, T value) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::kFloat) {
      static_cast<float*>(data)[i] = value;
    } else {
      static_cast<uint16_t*>(data)[i] =
          dtype == DType::kHalf ? ToHalf(value).bits : ToBFloat16(value).bits;
    }
  } else if constexpr (std::is_same_v<T, double>) {
    static_cast<double*>(data)[i] = value;
  } else {
    static_assert(std::is_same_v<T, int64_t>);
    if (dtype == DType::kInt32 || dtype == DType::kUint32) {
      static_cast<int32_t*>(data)[i] = static_cast<int32_t>(value);
    } else if (dtype == DType::kInt64 || dtype == DType::kUint64) {
      static_cast<int64_t*>(data)[i] = value;
    } else if (dtype == DType::kInt16 || dtype == DType::kUint16) {
      static_cast<int16_t*>(data)[i] = static_cast<int16_t>(value);
    } else {
      static_cast<uint8_t*>(data)[i] = dtype == DType::kBool ? value != 0 : value;
    }
  }
}

struct alignas(16) Bits128 {
  uint64_t halves[2];
};

// Calls `body<T>()` for a plain T of that many bytes. A GPU refuses a T at an address that is
// not a multiple of its size, and so does the simulator.
template <typename Body>
void ForWidth(size_t bytes, Queue& queue, Body body) {
  if (bytes == 1) return body.template operator()<uint8_t>();
  if (bytes == 2) return body.template operator()<uint16_t>();
  if (bytes == 4) return body.template operator()<uint32_t>();
  if (bytes == 8) return body.template operator()<uint64_t>();
  if (bytes == 16) return body.template operator()<Bits128>();
  queue.Fail("the routine cannot move elements of this width");
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_LAUNCH_ELEMENTS_H_
