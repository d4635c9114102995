// Functions of float32 vectors, for files that Highway compiles once for each instruction set.
//
// Each is right to four units in the last place over its whole range, and treats NaN and the
// infinities as the C library does. The polynomials are minimax fits of the relative error.
#if defined(THAW_KERNELS_SIMD_VECTOR_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef THAW_KERNELS_SIMD_VECTOR_MATH_INL_H_
#undef THAW_KERNELS_SIMD_VECTOR_MATH_INL_H_
#else
#define THAW_KERNELS_SIMD_VECTOR_MATH_INL_H_
#endif

#include <cstddef>
#include <cstdint>
#include <limits>

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The first `count` <= Lanes(d) elements, then zeros. Nothing beyond them is touched.
template <typename D>
HWY_INLINE hn::Vec<D> LoadPartial(D d, const hn::TFromD<D>* from, size_t count) {
#if (HWY_TARGET == HWY_AVX2 && !HWY_IS_ASAN) || !HWY_MEM_OPS_MIGHT_FAULT
  static_assert(sizeof(*from) >= 4, "AVX2 masks only wide lanes");
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
  HWY_ALIGN hn::TFromD<D> lanes[hn::MaxLanes(D())] = {};
  for (size_t i = 0; i < count; ++i) lanes[i] = from[i];
  return hn::Load(d, lanes);
#endif
}

// Stores the first `count` <= Lanes(d) lanes. Nothing beyond them is touched.
template <typename D>
HWY_INLINE void StorePartial(hn::Vec<D> v, D d, hn::TFromD<D>* to, size_t count) {
#if (HWY_TARGET == HWY_AVX2 && !HWY_IS_ASAN) || !HWY_MEM_OPS_MIGHT_FAULT
  static_assert(sizeof(*to) >= 4, "AVX2 masks only wide lanes");
  hn::BlendedStore(v, hn::FirstN(d, count), d, to);
#else
  HWY_ALIGN hn::TFromD<D> lanes[hn::MaxLanes(D())];
  hn::Store(v, d, lanes);
  for (size_t i = 0; i < count; ++i) to[i] = lanes[i];
#endif
}

// Max and Min that keep a NaN in `v`, on which instruction sets disagree.
template <typename V>
HWY_INLINE V AtLeast(V v, V limit) {
  return hn::IfThenElse(hn::Lt(v, limit), limit, v);
}
template <typename V>
HWY_INLINE V AtMost(V v, V limit) {
  return hn::IfThenElse(hn::Gt(v, limit), limit, v);
}

namespace vector_detail {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr int kMantissaBits = 23;
// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;

// Horner's rule, highest power first.
template <typename D, typename... Floats>
HWY_INLINE hn::Vec<D> Polynomial(D d, hn::Vec<D> x, float highest, Floats... rest) {
  auto sum = hn::Set(d, highest);
  ((sum = hn::MulAdd(sum, x, hn::Set(d, rest))), ...);
  return sum;
}

// Splits exp(x) as 2^n * (1 + fraction). Returns the fraction, and sets `exponent` to what
// multiplies a float by 2^n when it is added to its bits.
template <typename D>
HWY_INLINE hn::Vec<D> SplitExp(D d, hn::Vec<D> x, hn::Vec<hn::RebindToSigned<D>>& exponent) {
  // Adding this rounds to an integer, and leaves that integer in the lowest bits.
  const auto rounder = hn::Set(d, 0x1.8p23F);
  const auto shifted = hn::MulAdd(x, hn::Set(d, 1.44269504F), rounder);
  exponent = hn::ShiftLeft<kMantissaBits>(hn::BitCast(hn::RebindToSigned<D>(), shifted));
  const auto n = hn::Sub(shifted, rounder);
  const auto r = hn::NegMulAdd(n, hn::Set(d, kLn2Low), hn::NegMulAdd(n, hn::Set(d, kLn2High), x));
  const auto tail =
      Polynomial(d, r, 0.00138825178F, 0.00836653821F, 0.0416672006F, 0.166665435F, 0.49999997F);
  return hn::MulAdd(tail, hn::Mul(r, r), r);
}

template <typename D>
HWY_INLINE hn::Vec<D> AddToBits(D d, hn::Vec<D> v, hn::Vec<hn::RebindToSigned<D>> bits) {
  return hn::BitCast(d, hn::Add(hn::BitCast(hn::RebindToSigned<D>(), v), bits));
}

}  // namespace vector_detail

// Results too small for a normal float are zero, as in TensorFlow; subnormals are slow.
template <typename D>
HWY_INLINE hn::Vec<D> Exp(D d, hn::Vec<D> x) {
  hn::Vec<hn::RebindToSigned<D>> exponent;
  const auto mantissa = hn::Add(vector_detail::SplitExp(d, x, exponent), hn::Set(d, 1.0F));
  const auto in_range = vector_detail::AddToBits(d, mantissa, exponent);
  const auto infinity_or_nan = hn::Add(x, hn::Set(d, vector_detail::kInfinity));
  const auto y = hn::IfThenElse(hn::Lt(x, hn::Set(d, 88.7228394F)), in_range, infinity_or_nan);
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, -87.3365402F)), y);
}

// exp(x) - 1, for x in [-87, 87] or NaN.
template <typename D>
HWY_INLINE hn::Vec<D> BoundedExpm1(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0F);
  hn::Vec<hn::RebindToSigned<D>> exponent;
  const auto fraction = vector_detail::SplitExp(d, x, exponent);
  const auto power = vector_detail::AddToBits(d, one, exponent);
  return hn::MulAdd(power, fraction, hn::Sub(power, one));
}

template <typename D>
HWY_INLINE hn::Vec<D> Log(D d, hn::Vec<D> x) {
  using vector_detail::kInfinity, vector_detail::kMantissaBits;
  const hn::RebindToSigned<D> di;
  const auto is_subnormal = hn::Lt(x, hn::Set(d, std::numeric_limits<float>::min()));
  const auto bits =
      hn::BitCast(di, hn::IfThenElse(is_subnormal, hn::Mul(x, hn::Set(d, 0x1p24F)), x));
  // x = 2^n * (1 + f), where 1 + f lies between the square roots of a half and of two.
  const auto exponent =
      hn::ShiftRight<kMantissaBits>(hn::Sub(bits, hn::BitCast(di, hn::Set(d, 0.707106781F))));
  const auto f = hn::Sub(hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<kMantissaBits>(exponent))),
                         hn::Set(d, 1.0F));
  const auto n =
      hn::Sub(hn::ConvertTo(d, exponent), hn::IfThenElseZero(is_subnormal, hn::Set(d, 24.0F)));
  const auto tail = vector_detail::Polynomial(d, f, -0.0762239024F, 0.129049137F, -0.132429689F,
                                              0.141817391F, -0.166090727F, 0.200019792F,
                                              -0.250015825F, 0.333333254F, -0.499999881F);
  auto y = hn::MulAdd(n, hn::Set(d, vector_detail::kLn2Low), hn::MulAdd(tail, hn::Mul(f, f), f));
  y = hn::MulAdd(n, hn::Set(d, vector_detail::kLn2High), y);
  y = hn::IfThenElse(hn::Lt(x, hn::Set(d, kInfinity)), y, x);
  y = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, -kInfinity), y);
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d), y);
}

template <typename D>
HWY_INLINE hn::Vec<D> Sigmoid(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0F);
  return hn::Div(one, hn::Add(one, Exp(d, hn::Neg(x))));
}

template <typename D>
HWY_INLINE hn::Vec<D> Tanh(D d, hn::Vec<D> x) {
  const auto size = AtMost(hn::Abs(x), hn::Set(d, 10.0F));  // Beyond it the result rounds to 1.
  const auto e = BoundedExpm1(d, hn::Add(size, size));
  return hn::CopySignToAbs(hn::Div(e, hn::Add(e, hn::Set(d, 2.0F))), x);
}

// erf(x) = 1 - exp(x * p(x)) needs only one polynomial, as log(erfc(x)) / x is nearly straight.
template <typename D>
HWY_INLINE hn::Vec<D> Erf(D d, hn::Vec<D> x) {
  const auto size = AtMost(hn::Abs(x), hn::Set(d, 4.0F));  // Beyond it the result rounds to 1.
  const auto p = vector_detail::Polynomial(d, size, -4.07078987e-05F, 0.000381000398F,
                                           -0.00125174585F, -0.000205717224F, 0.0193217173F,
                                           -0.102814414F, -0.636616468F, -1.12837923F);
  return hn::CopySign(BoundedExpm1(d, hn::Mul(size, p)), x);
}

}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // THAW_KERNELS_SIMD_VECTOR_MATH_INL_H_
