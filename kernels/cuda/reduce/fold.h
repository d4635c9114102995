// The ways to combine two numbers that reductions, scans and segment ops share.
#ifndef THAW_KERNELS_CUDA_REDUCE_FOLD_H_
#define THAW_KERNELS_CUDA_REDUCE_FOLD_H_

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/dtype.h"

namespace thaw::impl::gpu {

enum class Fold : uint8_t { kSum, kProd, kMin, kMax };

// True of NaN, and of no integer.
template <typename T>
constexpr bool IsUnordered(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

// A minimum or maximum keeps NaN. Integers wrap.
struct FoldPair {
  template <typename T>
  constexpr T operator()(T a, T b) const {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    if (fold == Fold::kSum) return static_cast<T>(Wrapping(a) + Wrapping(b));
    if (fold == Fold::kProd) return static_cast<T>(Wrapping(a) * Wrapping(b));
    return (fold == Fold::kMin ? b < a : b > a) || IsUnordered(b) ? b : a;
  }

  Fold fold = Fold::kSum;
};

// Device code cannot call a method of a global constant, but may take a copy of it.
constexpr bool IsAmong(DTypeSet set, DType dtype) { return set.contains(dtype); }

constexpr int64_t LargestInteger(DType dtype) {
  switch (dtype) {
    case DType::kBool:
      return 1;
    case DType::kInt8:
      return INT8_MAX;
    case DType::kUint8:
      return UINT8_MAX;
    case DType::kInt16:
      return INT16_MAX;
    case DType::kUint16:
      return UINT16_MAX;
    case DType::kInt32:
      return INT32_MAX;
    case DType::kUint32:
      return UINT32_MAX;
    default:
      return INT64_MAX;
  }
}

// The fold of no elements of `dtype`, in its compute type.
template <typename T>
constexpr T IdentityOf(Fold fold, DType dtype) {
  if (fold == Fold::kSum) return 0;
  if (fold == Fold::kProd) return 1;
  if constexpr (std::is_integral_v<T>) {
    if (fold == Fold::kMin) return LargestInteger(dtype);
    return IsAmong(kSigned, dtype) ? -LargestInteger(dtype) - 1 : 0;
  } else {
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    return fold == Fold::kMin ? kInfinity : -kInfinity;
  }
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_FOLD_H_
