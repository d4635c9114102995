// Vectorised float32 loops that compute each element from the same element of their inputs.
#ifndef THAW_KERNELS_SIMD_ELEMENTWISE_H_
#define THAW_KERNELS_SIMD_ELEMENTWISE_H_

#include <cstdint>

namespace thaw::impl {

// The operand, if any, that is a single element to be paired with each of the other's.
enum class Repeated : uint8_t { kNeither, kX, kY };

// The pointers have no type so that loops of every dtype can share the code that walks tensors.
// The output may be an input that is not repeated, but may not overlap one in any other way.
using UnaryLoop = void (*)(const void* x, void* y, int64_t count);
using BinaryLoop = void (*)(const void* x, const void* y, void* z, int64_t count,
                            Repeated repeated);

// Each computes what the op of that name does.
enum class TunedUnary : uint8_t {
  kAbs,
  kCeil,
  kElu,
  kErf,
  kExp,
  kFloor,
  kLog,
  kNeg,
  kReciprocal,
  kRelu,
  kRelu6,
  kRound,
  kRsqrt,
  kSigmoid,
  kSoftplus,
  kSqrt,
  kSquare,
  kTanh,
  kNone,
};

enum class TunedBinary : uint8_t {
  kAdd,
  kDiv,
  kLeakyRelu,  // Of x, with slope y.
  kMaximum,
  kMinimum,
  kMul,
  kPow,
  kReluGrad,
  kSigmoidGrad,
  kSquaredDifference,
  kSub,
  kTanhGrad,
  kNone,
};

// The loop for the best instruction set of this machine, or null for kNone.
UnaryLoop FindTunedLoop(TunedUnary function);
BinaryLoop FindTunedLoop(TunedBinary function);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_ELEMENTWISE_H_
