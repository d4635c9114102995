#include "kernels/simd/elementwise.h"

#include <array>
#include <cmath>
#include <cstddef>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/elementwise.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "kernels/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {
namespace elementwise {

using Tag = hn::ScalableTag<float>;
using Floats = hn::Vec<Tag>;

// max(x, 0) + log(1 + e), where e = exp(-|x|). The second term restores what 1 + e rounded off.
HWY_INLINE Floats Softplus(Tag d, Floats x) {
  const Floats one = hn::Set(d, 1);
  const Floats e = Exp(d, hn::Neg(hn::Abs(x)));
  const Floats sum = hn::Add(one, e);
  const Floats lost = hn::Div(hn::Sub(e, hn::Sub(sum, one)), sum);
  return hn::Add(AtLeast(x, hn::Zero(d)), hn::Add(Log(d, sum), lost));
}

// Inlined for a constant `function`, which leaves one case.
HWY_INLINE Floats Apply(TunedUnary function, Floats x) {
  const Tag d;
  const Floats zero = hn::Zero(d);
  switch (function) {
    case TunedUnary::kAbs:
      return hn::Abs(x);
    case TunedUnary::kCeil:
      return hn::Ceil(x);
    case TunedUnary::kElu:
      return hn::IfThenElse(hn::Lt(x, zero), BoundedExpm1(d, hn::Max(x, hn::Set(d, -87))), x);
    case TunedUnary::kErf:
      return Erf(d, x);
    case TunedUnary::kExp:
      return Exp(d, x);
    case TunedUnary::kFloor:
      return hn::Floor(x);
    case TunedUnary::kLog:
      return Log(d, x);
    case TunedUnary::kNeg:
      return hn::Neg(x);
    case TunedUnary::kReciprocal:
      return hn::Div(hn::Set(d, 1), x);
    case TunedUnary::kRelu:
      return AtLeast(x, zero);
    case TunedUnary::kRelu6:
      return AtMost(AtLeast(x, zero), hn::Set(d, 6));
    case TunedUnary::kRound:
      return hn::Round(x);
    case TunedUnary::kRsqrt:
      return hn::Div(hn::Set(d, 1), hn::Sqrt(x));
    case TunedUnary::kSigmoid:
      return Sigmoid(d, x);
    case TunedUnary::kSoftplus:
      return Softplus(d, x);
    case TunedUnary::kSqrt:
      return hn::Sqrt(x);
    case TunedUnary::kSquare:
      return hn::Mul(x, x);
    case TunedUnary::kTanh:
      return Tanh(d, x);
    case TunedUnary::kNone:
      break;
  }
  return x;
}

HWY_INLINE Floats Apply(TunedBinary function, Floats x, Floats y) {
  const Tag d;
  const Floats one = hn::Set(d, 1);
  switch (function) {
    case TunedBinary::kAdd:
      return hn::Add(x, y);
    case TunedBinary::kDiv:
      return hn::Div(x, y);
    case TunedBinary::kLeakyRelu:
      return hn::IfThenElse(hn::Gt(x, hn::Zero(d)), x, hn::Mul(x, y));
    case TunedBinary::kMaximum:
      return hn::IfThenElse(hn::Eq(y, y), AtLeast(x, y), y);
    case TunedBinary::kMinimum:
      return hn::IfThenElse(hn::Eq(y, y), AtMost(x, y), y);
    case TunedBinary::kMul:
      return hn::Mul(x, y);
    case TunedBinary::kPow:  // Only for y of 2 or 3; see Power.
      return hn::Mul(hn::Mul(x, x), hn::IfThenElse(hn::Eq(y, hn::Set(d, 3)), x, one));
    case TunedBinary::kReluGrad:
      return hn::Mul(x, hn::IfThenElseZero(hn::Gt(y, hn::Zero(d)), one));
    case TunedBinary::kSigmoidGrad:
      return hn::Mul(hn::Mul(y, x), hn::Sub(one, x));
    case TunedBinary::kSquaredDifference:
      return hn::Mul(hn::Sub(x, y), hn::Sub(x, y));
    case TunedBinary::kSub:
      return hn::Sub(x, y);
    case TunedBinary::kTanhGrad:
      return hn::Mul(y, hn::NegMulAdd(x, x, one));
    case TunedBinary::kNone:
      break;
  }
  return x;
}

template <TunedUnary kFunction>
void Unary(const void* input, void* output, int64_t count) {
  const Tag d;
  const int64_t lanes = hn::Lanes(d);
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  int64_t i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    const Floats a = Apply(kFunction, hn::LoadU(d, x + i));
    const Floats b = Apply(kFunction, hn::LoadU(d, x + i + lanes));
    const Floats c = Apply(kFunction, hn::LoadU(d, x + i + 2 * lanes));
    const Floats e = Apply(kFunction, hn::LoadU(d, x + i + 3 * lanes));
    hn::StoreU(a, d, y + i);
    hn::StoreU(b, d, y + i + lanes);
    hn::StoreU(c, d, y + i + 2 * lanes);
    hn::StoreU(e, d, y + i + 3 * lanes);
  }
  for (; i + lanes <= count; i += lanes)
    hn::StoreU(Apply(kFunction, hn::LoadU(d, x + i)), d, y + i);
  if (i < count) {
    StorePartial(Apply(kFunction, LoadPartial(d, x + i, count - i)), d, y + i, count - i);
  }
}

template <TunedBinary kFunction, Repeated kRepeated>
HWY_INLINE void BinaryRun(const float* x, const float* y, float* z, int64_t count) {
  const Tag d;
  const int64_t lanes = hn::Lanes(d);
  Floats a = kRepeated == Repeated::kX ? hn::Set(d, *x) : hn::Zero(d);
  Floats b = kRepeated == Repeated::kY ? hn::Set(d, *y) : hn::Zero(d);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    if constexpr (kRepeated != Repeated::kX) a = hn::LoadU(d, x + i);
    if constexpr (kRepeated != Repeated::kY) b = hn::LoadU(d, y + i);
    hn::StoreU(Apply(kFunction, a, b), d, z + i);
  }
  if (i == count) return;
  if constexpr (kRepeated != Repeated::kX) a = LoadPartial(d, x + i, count - i);
  if constexpr (kRepeated != Repeated::kY) b = LoadPartial(d, y + i, count - i);
  StorePartial(Apply(kFunction, a, b), d, z + i, count - i);
}

// Variances square and GELU cubes. Any other power is left to the C library.
void Power(const float* x, const float* y, float* z, int64_t count, Repeated repeated) {
  if (repeated == Repeated::kY && (*y == 2 || *y == 3)) {
    return BinaryRun<TunedBinary::kPow, Repeated::kY>(x, y, z, count);
  }
  for (int64_t i = 0; i < count; ++i) {
    z[i] = std::pow(x[repeated == Repeated::kX ? 0 : i], y[repeated == Repeated::kY ? 0 : i]);
  }
}

template <TunedBinary kFunction>
void Binary(const void* left, const void* right, void* output, int64_t count, Repeated repeated) {
  const auto* x = static_cast<const float*>(left);
  const auto* y = static_cast<const float*>(right);
  auto* z = static_cast<float*>(output);
  if constexpr (kFunction == TunedBinary::kPow) {
    Power(x, y, z, count, repeated);
  } else if (repeated == Repeated::kNeither) {
    BinaryRun<kFunction, Repeated::kNeither>(x, y, z, count);
  } else if (repeated == Repeated::kY) {
    BinaryRun<kFunction, Repeated::kY>(x, y, z, count);
  } else {
    BinaryRun<kFunction, Repeated::kX>(x, y, z, count);
  }
}

// Both tables end with the entry for kNone.
template <size_t... kFunctions>
constexpr auto UnaryTable(std::index_sequence<kFunctions...> /*functions*/) {
  return std::to_array<UnaryLoop>({&Unary<static_cast<TunedUnary>(kFunctions)>..., nullptr});
}

template <size_t... kFunctions>
constexpr auto BinaryTable(std::index_sequence<kFunctions...> /*functions*/) {
  return std::to_array<BinaryLoop>({&Binary<static_cast<TunedBinary>(kFunctions)>..., nullptr});
}

}  // namespace elementwise

UnaryLoop UnaryLoopOf(TunedUnary function) {
  constexpr auto kCount = static_cast<size_t>(TunedUnary::kNone);
  static constexpr auto kTable = elementwise::UnaryTable(std::make_index_sequence<kCount>());
  return kTable[static_cast<size_t>(function)];
}

BinaryLoop BinaryLoopOf(TunedBinary function) {
  constexpr auto kCount = static_cast<size_t>(TunedBinary::kNone);
  static constexpr auto kTable = elementwise::BinaryTable(std::make_index_sequence<kCount>());
  return kTable[static_cast<size_t>(function)];
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(UnaryLoopOf);
HWY_EXPORT(BinaryLoopOf);

UnaryLoop FindTunedLoop(TunedUnary function) { return HWY_DYNAMIC_DISPATCH(UnaryLoopOf)(function); }

BinaryLoop FindTunedLoop(TunedBinary function) {
  return HWY_DYNAMIC_DISPATCH(BinaryLoopOf)(function);
}

}  // namespace thaw::impl
#endif  // HWY_ONCE
