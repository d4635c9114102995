// The functions of elements that a GPU computes. Each is that of the op with the same name.
#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_FUNCTIONS_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_FUNCTIONS_H_

#include <cstdint>

namespace thaw::impl::gpu {

// clang-format off
enum class Unary : uint8_t {
  // Of floats and integers.
  kNeg, kAbs, kSign, kSquare, kReciprocal, kRound, kRelu, kRelu6,
  // Of floats. The parameter is kLeakyRelu's slope.
  kSqrt, kRsqrt, kExp, kExpm1, kLog, kLog1p, kSigmoid, kTanh,
  kLeakyRelu, kElu, kSelu, kSoftplus, kSoftsign,
  kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh, kAsinh, kAcosh, kAtanh,
  kErf, kErfc, kErfinv, kNdtri, kLgamma, kDigamma,
  kFloor, kCeil, kIsNan, kIsInf, kIsFinite,
  // Of integers and bool.
  kInvert, kPopulationCount, kLogicalNot,
};

enum class Binary : uint8_t {
  // Of floats and integers. Those that depend on order or sign do not take uint64.
  kAdd, kSub, kMul, kSquaredDifference, kMaximum, kMinimum, kPow,
  kDiv, kFloorDiv, kTruncateDiv, kMod, kFloorMod,
  kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual,
  kReluGrad, kRelu6Grad,
  // Of floats. The parameter is kApproximateEqual's tolerance and kLeakyReluGrad's slope.
  kMulNoNan, kDivNoNan, kXdivy, kXlogy, kXlog1py, kAtan2, kNextAfter, kApproximateEqual,
  kReciprocalGrad, kSqrtGrad, kRsqrtGrad, kSigmoidGrad, kTanhGrad,
  kLeakyReluGrad, kEluGrad, kSeluGrad, kSoftplusGrad, kSoftsignGrad,
  // Of integers and bool.
  kBitwiseAnd, kBitwiseOr, kBitwiseXor, kLeftShift, kRightShift, kLogicalAnd, kLogicalOr,
};
// clang-format on

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_FUNCTIONS_H_
