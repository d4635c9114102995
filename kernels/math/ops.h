#ifndef THAW_KERNELS_MATH_OPS_H_
#define THAW_KERNELS_MATH_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterMathOps(Registry& registry);

// One for each file of ops.
void RegisterAddN(Registry& registry);
void RegisterArgExtremes(Registry& registry);
void RegisterArithmetic(Registry& registry);
void RegisterBitwise(Registry& registry);
void RegisterBuckets(Registry& registry);
void RegisterCast(Registry& registry);
void RegisterChain(Registry& registry);
void RegisterClipping(Registry& registry);
void RegisterComparisons(Registry& registry);
void RegisterComplex(Registry& registry);
void RegisterCross(Registry& registry);
void RegisterDivision(Registry& registry);
void RegisterExponentials(Registry& registry);
void RegisterFloatingPoint(Registry& registry);
void RegisterRanges(Registry& registry);
void RegisterReductions(Registry& registry);
void RegisterScans(Registry& registry);
void RegisterSelect(Registry& registry);
void RegisterSpecialFunctions(Registry& registry);
void RegisterTrigonometry(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_OPS_H_
