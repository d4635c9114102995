#include "kernels/simd/reduction.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/reduction.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "kernels/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {
namespace reduction {

using Tag = hn::ScalableTag<float>;
using Floats = hn::Vec<Tag>;

struct Sum {
  static constexpr float kIdentity = 0;
  static HWY_INLINE Floats Combine(Floats a, Floats b) { return hn::Add(a, b); }
  static HWY_INLINE float OfLanes(Floats v) { return hn::GetLane(hn::SumOfLanes(Tag(), v)); }
};

template <bool kIsMax>
struct Extreme {
  static constexpr float kIdentity = (kIsMax ? -1 : 1) * std::numeric_limits<float>::infinity();
  static HWY_INLINE Floats Combine(Floats a, Floats b) {
    return hn::IfThenElse(hn::Eq(b, b), kIsMax ? AtLeast(a, b) : AtMost(a, b), b);
  }
  static HWY_INLINE float OfLanes(Floats v) {
    if (!hn::AllTrue(Tag(), hn::Eq(v, v))) return std::numeric_limits<float>::quiet_NaN();
    return hn::GetLane(kIsMax ? hn::MaxOfLanes(Tag(), v) : hn::MinOfLanes(Tag(), v));
  }
};

// Four accumulators hide the latency of an addition, here and in Columns.
template <typename Op>
HWY_INLINE float Row(const float* x, int64_t length) {
  const Tag d;
  const int64_t lanes = hn::Lanes(d);
  const Floats identity = hn::Set(d, Op::kIdentity);
  Floats a = identity;
  Floats b = identity;
  Floats c = identity;
  Floats e = identity;
  int64_t i = 0;
  for (; i + 4 * lanes <= length; i += 4 * lanes) {
    a = Op::Combine(a, hn::LoadU(d, x + i));
    b = Op::Combine(b, hn::LoadU(d, x + i + lanes));
    c = Op::Combine(c, hn::LoadU(d, x + i + 2 * lanes));
    e = Op::Combine(e, hn::LoadU(d, x + i + 3 * lanes));
  }
  for (; i + lanes <= length; i += lanes) a = Op::Combine(a, hn::LoadU(d, x + i));
  if (const int64_t rest = length - i; rest > 0) {
    b = Op::Combine(b, hn::IfThenElse(hn::FirstN(d, rest), LoadPartial(d, x + i, rest), identity));
  }
  return Op::OfLanes(Op::Combine(Op::Combine(a, b), Op::Combine(c, e)));
}

template <typename Op>
void Rows(const void* input, int64_t rows, int64_t length, void* output) {
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  for (int64_t row = 0; row < rows; ++row) y[row] = Row<Op>(x + row * length, length);
}

template <typename Op>
void Columns(const void* input, int64_t rows, int64_t stride, int64_t width, void* output) {
  const Tag d;
  const int64_t lanes = hn::Lanes(d);
  const Floats identity = hn::Set(d, Op::kIdentity);
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  int64_t i = 0;
  for (; i + 4 * lanes <= width; i += 4 * lanes) {
    Floats a = identity;
    Floats b = identity;
    Floats c = identity;
    Floats e = identity;
    for (int64_t row = 0; row < rows; ++row) {
      const float* from = x + row * stride + i;
      a = Op::Combine(a, hn::LoadU(d, from));
      b = Op::Combine(b, hn::LoadU(d, from + lanes));
      c = Op::Combine(c, hn::LoadU(d, from + 2 * lanes));
      e = Op::Combine(e, hn::LoadU(d, from + 3 * lanes));
    }
    hn::StoreU(a, d, y + i);
    hn::StoreU(b, d, y + i + lanes);
    hn::StoreU(c, d, y + i + 2 * lanes);
    hn::StoreU(e, d, y + i + 3 * lanes);
  }
  for (; i < width; i += lanes) {
    const int64_t count = std::min(lanes, width - i);
    Floats a = identity;
    for (int64_t row = 0; row < rows; ++row) {
      const float* from = x + row * stride + i;
      a = Op::Combine(a, count == lanes ? hn::LoadU(d, from) : LoadPartial(d, from, count));
    }
    StorePartial(a, d, y + i, count);
  }
}

template <typename Op>
constexpr ReductionLoops kLoops = {&Rows<Op>, &Columns<Op>};

}  // namespace reduction

ReductionLoops ReductionLoopsOf(TunedReduction which) {
  using reduction::Extreme, reduction::kLoops;
  if (which == TunedReduction::kSum) return kLoops<reduction::Sum>;
  return which == TunedReduction::kMax ? kLoops<Extreme<true>> : kLoops<Extreme<false>>;
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(ReductionLoopsOf);

ReductionLoops FindTunedLoops(TunedReduction reduction) {
  return HWY_DYNAMIC_DISPATCH(ReductionLoopsOf)(reduction);
}

}  // namespace thaw::impl
#endif  // HWY_ONCE
