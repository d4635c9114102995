// The functions of functions.h, for integers and bool. They work in 64 bits, and storing wraps
// the result. What may overflow is unsigned, since nvcc has no -fwrapv.
#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_INTEGER_FORMULAS_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_INTEGER_FORMULAS_H_

#include <cstdint>

#include "kernels/cuda/elementwise/map_args.h"
#include "kernels/cuda/launch/atomics.h"

namespace thaw::impl::gpu {

constexpr int CountSetBits(uint64_t word) {
  int count = 0;
  for (; word != 0; word &= word - 1) ++count;
  return count;
}

constexpr uint64_t WholePower(uint64_t base, int64_t exponent) {
  uint64_t power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) power *= exponent % 2 == 1 ? base : 1;
  return power;
}

THAW_DEVICE inline int64_t DivideIntegers(Binary function, int64_t x, int64_t y,
                                          const Fault& fault) {
  if (y == 0) {
    Raise(fault);
    return 0;
  }
  // The lowest integer has no quotient by -1.
  const int64_t quotient = y == -1 ? -static_cast<uint64_t>(x) : x / y;
  const int64_t remainder = y == -1 ? 0 : x - quotient * y;
  const bool was_rounded_up = remainder != 0 && (remainder < 0) != (y < 0);
  if (function == Binary::kMod) return remainder;
  if (function == Binary::kFloorMod) return was_rounded_up ? remainder + y : remainder;
  return function == Binary::kFloorDiv && was_rounded_up ? quotient - 1 : quotient;
}

// clang-format off
__attribute__((noinline)) THAW_DEVICE inline int64_t IntegerFormula(Unary function, int64_t x,
                                                                    int bits, Fault fault) {
  const uint64_t word = x;
  switch (function) {
    case Unary::kNeg:             return -word;
    case Unary::kAbs:             return x < 0 ? -word : word;
    case Unary::kSign:            return (x > 0) - (x < 0);
    case Unary::kSquare:          return word * word;
    case Unary::kReciprocal:      return DivideIntegers(Binary::kDiv, 1, x, fault);
    case Unary::kRelu:            return x < 0 ? 0 : x;
    case Unary::kRelu6:           return x < 0 ? 0 : x > 6 ? 6 : x;
    case Unary::kInvert:          return ~x;
    case Unary::kPopulationCount: return CountSetBits(word << (64 - bits));
    case Unary::kLogicalNot:      return x == 0;
    default:                      return x;
  }
}

__attribute__((noinline)) THAW_DEVICE inline int64_t IntegerFormula(Binary function, int64_t x,
                                                                    int64_t y, int bits,
                                                                    Fault fault) {
  const uint64_t word = x;
  const auto places = [=] { return y < 0 ? 0 : y < bits ? static_cast<int>(y) : bits - 1; };
  switch (function) {
    case Binary::kAdd:               return word + y;
    case Binary::kSub:               return word - y;
    case Binary::kMul:               return word * y;
    case Binary::kSquaredDifference: return (word - y) * (word - y);
    case Binary::kMaximum:           return x < y ? y : x;
    case Binary::kMinimum:           return y < x ? y : x;
    case Binary::kEqual:             return x == y;
    case Binary::kNotEqual:          return x != y;
    case Binary::kLess:              return x < y;
    case Binary::kLessEqual:         return x <= y;
    case Binary::kGreater:           return x > y;
    case Binary::kGreaterEqual:      return x >= y;
    case Binary::kReluGrad:          return y > 0 ? x : 0;
    case Binary::kRelu6Grad:         return y > 0 && y < 6 ? x : 0;
    case Binary::kBitwiseAnd:        return x & y;
    case Binary::kBitwiseOr:         return x | y;
    case Binary::kBitwiseXor:        return x ^ y;
    case Binary::kLeftShift:         return word << places();
    case Binary::kRightShift:        return x >> places();
    case Binary::kLogicalAnd:        return x != 0 && y != 0;
    case Binary::kLogicalOr:         return x != 0 || y != 0;
    case Binary::kPow:
      if (y < 0) Raise(fault);
      return WholePower(word, y);
    default:
      return DivideIntegers(function, x, y, fault);
  }
}
// clang-format on

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_INTEGER_FORMULAS_H_
