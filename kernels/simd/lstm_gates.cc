#include "kernels/simd/lstm_gates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/lstm_gates.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "kernels/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {

// Steps `count` units of one row, from unit `at`: a whole vector of them, or fewer.
template <bool kIsWhole>
struct UnitVector {
  using Tag = hn::ScalableTag<float>;

  HWY_INLINE hn::Vec<Tag> Read(const float* row) const {
    return kIsWhole ? hn::LoadU(Tag(), row + at) : LoadPartial(Tag(), row + at, count);
  }

  HWY_INLINE hn::Vec<Tag> Write(float* row, hn::Vec<Tag> v) const {
    if constexpr (kIsWhole) {
      hn::StoreU(v, Tag(), row + at);
    } else {
      StorePartial(v, Tag(), row + at, count);
    }
    return v;
  }

  HWY_INLINE hn::Vec<Tag> Gate(hn::Vec<Tag> sum, const float* peephole, hn::Vec<Tag> state) const {
    return Sigmoid(Tag(), peephole == nullptr ? sum : hn::MulAdd(state, Read(peephole), sum));
  }

  HWY_INLINE void Step(const LstmCell& cell, const float* gates, const float* old_state,
                       const LstmValues<float>& to) const {
    const Tag d;
    const auto old = Read(old_state);
    const auto forget_sum =
        hn::Add(Read(gates + cell.forget_column()), hn::Set(d, cell.forget_bias));
    const auto forget = Write(to.forget, Gate(forget_sum, cell.forget_peephole, old));
    const auto input = Write(to.input, Gate(Read(gates), cell.input_peephole, old));
    const auto candidate = Write(to.candidate, Tanh(d, Read(gates + cell.candidate_column())));
    auto state = hn::MulAdd(input, candidate, hn::Mul(forget, old));
    if (cell.clip > 0)
      state = AtLeast(AtMost(state, hn::Set(d, cell.clip)), hn::Set(d, -cell.clip));
    Write(to.state, state);
    const auto output =
        Write(to.output, Gate(Read(gates + cell.output_column()), cell.output_peephole, state));
    Write(to.hidden, hn::Mul(output, Write(to.squashed_state, Tanh(d, state))));
  }

  int64_t at;
  int64_t count;
};

}  // namespace

// Takes copies, which its stores cannot alias.
void ApplyLstmGatesOnTarget(const LstmCell cell, const float* gates, const float* old_state,
                            const LstmValues<float> to) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(hn::ScalableTag<float>()));
  int64_t at = 0;
  for (; at + lanes <= cell.units; at += lanes) {
    UnitVector<true>{at, lanes}.Step(cell, gates, old_state, to);
  }
  if (at < cell.units) UnitVector<false>{at, cell.units - at}.Step(cell, gates, old_state, to);
}

}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(ApplyLstmGatesOnTarget);

void ApplyLstmGates(const LstmCell& cell, const float* gates, const float* old_state,
                    const LstmValues<float>& values) {
  HWY_DYNAMIC_DISPATCH(ApplyLstmGatesOnTarget)(cell, gates, old_state, values);
}

}  // namespace thaw::impl
#endif
