#include "kernels/math/ops.h"

namespace thaw::impl {

void RegisterMathOps(Registry& registry) {
  RegisterAddN(registry);
  RegisterArgExtremes(registry);
  RegisterArithmetic(registry);
  RegisterBitwise(registry);
  RegisterBuckets(registry);
  RegisterCast(registry);
  RegisterChain(registry);
  RegisterClipping(registry);
  RegisterComparisons(registry);
  RegisterComplex(registry);
  RegisterCross(registry);
  RegisterDivision(registry);
  RegisterExponentials(registry);
  RegisterFloatingPoint(registry);
  RegisterRanges(registry);
  RegisterReductions(registry);
  RegisterScans(registry);
  RegisterSelect(registry);
  RegisterSpecialFunctions(registry);
  RegisterTrigonometry(registry);
}

}  // namespace thaw::impl
