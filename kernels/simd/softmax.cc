#include "kernels/simd/softmax.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/softmax.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "kernels/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {
namespace softmax {

using Tag = hn::ScalableTag<float>;
using Floats = hn::Vec<Tag>;

// In every lane. It may miss a NaN, which reaches the result through the sum anyway.
HWY_INLINE Floats Largest(const float* x, int64_t length) {
  const Tag d;
  const int64_t lanes = hn::Lanes(d);
  if (length < lanes) {
    const Floats part = LoadPartial(d, x, length);
    return hn::MaxOfLanes(d, hn::IfThenElse(hn::FirstN(d, length), part, hn::Set(d, *x)));
  }
  Floats largest = hn::LoadU(d, x + length - lanes);
  for (int64_t i = 0; i + lanes < length; i += lanes)
    largest = hn::Max(largest, hn::LoadU(d, x + i));
  return hn::MaxOfLanes(d, largest);
}

// The sum of exp(x - largest). Leaves in `y` the terms, or for kLog their logarithms.
template <bool kLog>
HWY_INLINE float SumOfExps(const float* x, int64_t length, Floats largest, float* y) {
  const Tag d;
  const int64_t lanes = hn::Lanes(d);
  Floats sum = hn::Zero(d);
  int64_t i = 0;
  for (; i + lanes <= length; i += lanes) {
    const Floats shifted = hn::Sub(hn::LoadU(d, x + i), largest);
    const Floats term = Exp(d, shifted);
    hn::StoreU(kLog ? shifted : term, d, y + i);
    sum = hn::Add(sum, term);
  }
  if (const int64_t rest = length - i; rest > 0) {
    const Floats shifted = hn::Sub(LoadPartial(d, x + i, rest), largest);
    const Floats term = Exp(d, shifted);
    StorePartial(kLog ? shifted : term, d, y + i, rest);
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(d, rest), term));
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

// y = y * scale + offset.
HWY_INLINE void Rescale(float* y, int64_t length, float scale, float offset) {
  const Tag d;
  const int64_t lanes = hn::Lanes(d);
  const Floats a = hn::Set(d, scale);
  const Floats b = hn::Set(d, offset);
  int64_t i = 0;
  for (; i + lanes <= length; i += lanes)
    hn::StoreU(hn::MulAdd(hn::LoadU(d, y + i), a, b), d, y + i);
  if (const int64_t rest = length - i; rest > 0) {
    StorePartial(hn::MulAdd(LoadPartial(d, y + i, rest), a, b), d, y + i, rest);
  }
}

template <bool kLog>
HWY_INLINE void Rows(const float* x, int64_t rows, int64_t length, float* y) {
  // The sums of blocks this long are added in double, so that a large vocabulary loses nothing.
  constexpr int64_t kBlock = 1024;
  if (length == 0) return;
  for (int64_t row = 0; row < rows; ++row, x += length, y += length) {
    const Floats largest = Largest(x, length);
    double sum = 0;
    for (int64_t i = 0; i < length; i += kBlock) {
      sum += SumOfExps<kLog>(x + i, std::min(kBlock, length - i), largest, y + i);
    }
    if constexpr (kLog) {
      Rescale(y, length, 1, -std::log(static_cast<float>(sum)));
    } else {
      Rescale(y, length, 1 / static_cast<float>(sum), 0);
    }
  }
}

}  // namespace softmax

void VectorSoftmax(const float* x, int64_t rows, int64_t length, float* y) {
  softmax::Rows<false>(x, rows, length, y);
}

void VectorLogSoftmax(const float* x, int64_t rows, int64_t length, float* y) {
  softmax::Rows<true>(x, rows, length, y);
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(VectorSoftmax);
HWY_EXPORT(VectorLogSoftmax);

void SoftmaxRows(const float* x, int64_t rows, int64_t length, float* y) {
  HWY_DYNAMIC_DISPATCH(VectorSoftmax)(x, rows, length, y);
}

void LogSoftmaxRows(const float* x, int64_t rows, int64_t length, float* y) {
  HWY_DYNAMIC_DISPATCH(VectorLogSoftmax)(x, rows, length, y);
}

}  // namespace thaw::impl
#endif  // HWY_ONCE
