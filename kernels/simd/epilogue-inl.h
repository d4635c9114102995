// Epilogues on vectors, for files that Highway compiles once for each instruction set.
#if defined(THAW_KERNELS_SIMD_EPILOGUE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef THAW_KERNELS_SIMD_EPILOGUE_INL_H_
#undef THAW_KERNELS_SIMD_EPILOGUE_INL_H_
#else
#define THAW_KERNELS_SIMD_EPILOGUE_INL_H_
#endif

#include <cstdint>

#include "hwy/highway.h"
#include "kernels/simd/epilogue.h"
#include "kernels/simd/vector_math-inl.h"

// A loop over registers: unless it is unrolled, they become an array in memory.
#define THAW_UNROLLED _Pragma("GCC unroll 9")

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {

using FloatTag = hn::ScalableTag<float>;
using FloatVec = hn::Vec<FloatTag>;
inline constexpr int64_t kFloatLanes = hn::MaxLanes(FloatTag());

// A line that another core has read would otherwise be fetched twice: to share, and then to own.
HWY_INLINE void PrefetchForWriting(const float* address) {
#if HWY_ARCH_X86_64
  asm volatile("prefetchw %0" : : "m"(*address));  // Highway's targets leave this one out.
#else
  __builtin_prefetch(address, 1);
#endif
}

// `count` may exceed the lanes.
HWY_INLINE FloatVec LoadUpTo(const float* from, int64_t count) {
  return count >= kFloatLanes ? hn::LoadU(FloatTag(), from) : LoadPartial(FloatTag(), from, count);
}

HWY_INLINE void StoreUpTo(FloatVec v, float* to, int64_t count) {
  if (count >= kFloatLanes) {
    hn::StoreU(v, FloatTag(), to);
  } else {
    StorePartial(v, FloatTag(), to, count);
  }
}

// Calls `body(channel, count)` for each vector. The count of a whole one is a constant there.
template <typename Body>
HWY_INLINE void ForEachVector(int64_t channels, const Body& body) {
  int64_t channel = 0;
  for (; channel + kFloatLanes <= channels; channel += kFloatLanes) body(channel, kFloatLanes);
  if (const int64_t rest = channels % kFloatLanes; rest > 0) body(channel, rest);
}

HWY_INLINE FloatVec ClampKeepingNan(FloatVec v, FloatVec low, FloatVec high) {
#if HWY_ARCH_X86
  return hn::Min(high, hn::Max(low, v));  // Given a NaN, these return their second operand.
#else
  return AtMost(AtLeast(v, low), high);
#endif
}

HWY_INLINE FloatVec ApplyActivation(const Activation& activation, FloatVec v) {
  const FloatTag d;
  const FloatVec half = hn::Set(d, 0.5F);
  switch (activation.curve) {
    case Activation::Curve::kNone:
      break;
    case Activation::Curve::kLeakyRelu:
      v = hn::IfThenElse(hn::Gt(v, hn::Zero(d)), v, hn::Mul(v, hn::Set(d, activation.alpha)));
      break;
    case Activation::Curve::kTanh:
      v = Tanh(d, v);
      break;
    case Activation::Curve::kSigmoid:
      v = Sigmoid(d, v);
      break;
    case Activation::Curve::kElu:
      v = hn::IfThenElse(hn::Lt(v, hn::Zero(d)), BoundedExpm1(d, AtLeast(v, hn::Set(d, -87.0F))),
                         v);
      break;
    case Activation::Curve::kGelu:
      v = hn::Mul(v, hn::MulAdd(Erf(d, hn::Mul(v, hn::Set(d, 0.707106781F))), half, half));
      break;
    case Activation::Curve::kTanhGelu: {
      const FloatVec slope =
          hn::MulAdd(hn::Mul(v, v), hn::Set(d, 0.0356774081F), hn::Set(d, 0.797884561F));
      v = hn::Mul(v, hn::MulAdd(Tanh(d, hn::Mul(v, slope)), half, half));
      break;
    }
  }
  return ClampKeepingNan(v, hn::Set(d, activation.low), hn::Set(d, activation.high));
}

// Writes epilogue(sums), or epilogue(sums + to) where `accumulate` is set. `sums` may be `to`.
HWY_NOINLINE inline void FinishRows(const Epilogue& shared, bool accumulate, const float* sums,
                                    int64_t sums_stride, float* to, int64_t to_stride, int64_t rows,
                                    int64_t columns) {
  const Epilogue epilogue = shared;  // A copy that no store can alias.
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += kFloatLanes) {
      const int64_t left = columns - column;
      const int64_t at = row * to_stride + column;
      FloatVec v = LoadUpTo(sums + row * sums_stride + column, left);
      if (accumulate) v = hn::Add(v, LoadUpTo(to + at, left));
      if (epilogue.bias != nullptr) v = hn::Add(v, LoadUpTo(epilogue.bias + column, left));
      if (epilogue.residual != nullptr) v = hn::Add(v, LoadUpTo(epilogue.residual + at, left));
      StoreUpTo(ApplyActivation(epilogue.activation, v), to + at, left);
    }
  }
}

}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // THAW_KERNELS_SIMD_EPILOGUE_INL_H_
