#include "kernels/cuda/elementwise/arithmetic.h"

#include <algorithm>

#include "core/convert.h"
#include "core/widening.h"
#include "kernels/cuda/elementwise/walk.h"
#include "kernels/cuda/reduce/reduce.h"
#include "kernels/math/checks.h"

namespace thaw::impl::gpu {
namespace {

// `check` explains the fault from `operand`, so that must outlast the writing of `result`.
Fault CheckIfIntegers(Gpu& gpu, const Tensor& operand, const Tensor& result,
                      Status (*check)(const Tensor&)) {
  if (!kIntegers.contains(operand.dtype()) || result.size() == 0) return {};
  const bool is_overwritten = operand.data<void>() == result.data<void>();
  return gpu.DeferCheck({is_overwritten ? operand.Clone() : operand},
                        [check](std::span<const Tensor> evidence) {
                          return check(Convert(evidence[0], DType::kInt64));
                        });
}

Fault CheckRightOperand(Gpu& gpu, Binary function, const Tensor& y, const Tensor& z) {
  switch (function) {
    case Binary::kPow:
      return CheckIfIntegers(gpu, y, z, RequireNoNegativeInteger);
    case Binary::kDiv:
    case Binary::kFloorDiv:
    case Binary::kTruncateDiv:
    case Binary::kMod:
    case Binary::kFloorMod:
      return CheckIfIntegers(gpu, y, z, RequireNoIntegerZero);
    default:
      return {};
  }
}

int BitsOfElement(const Tensor& x) { return 8 * static_cast<int>(SizeOf(x.dtype())); }

}  // namespace

Tensor Cast(Gpu& gpu, const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Tensor y = gpu.Allocate(dtype, x.shape());
  CastInto(gpu, x, y);
  return y;
}

void CastInto(Gpu& gpu, const Tensor& x, Tensor& y, int dropped_bits) {
  if (kComplexes.contains(x.dtype()) || kComplexes.contains(y.dtype())) {
    return CopyElements(Convert(x.OnHost(), y.dtype()), 0, y, 0, y.size());
  }
  ForEachWalk(gpu, {&x}, y, [&](const Walk& walk) { gpu.Launch(CastArgs{walk, dropped_bits}); });
}

void MapInto(Gpu& gpu, Unary function, const Tensor& x, Tensor& y, float parameter) {
  const Fault fault =
      function == Unary::kReciprocal ? CheckIfIntegers(gpu, x, y, RequireNoIntegerZero) : Fault();
  ForEachWalk(gpu, {&x}, y, [&](const Walk& walk) {
    gpu.Launch(MapArgs<Unary>{walk, function, parameter, BitsOfElement(x), fault});
  });
}

void MapInto(Gpu& gpu, Binary function, const Tensor& x, const Tensor& y, Tensor& z,
             float parameter) {
  if (kComplexes.contains(x.dtype()) && (function == Binary::kAdd || function == Binary::kSub)) {
    Tensor parts = AsRealParts(z);
    return MapInto(gpu, function, AsRealParts(x), AsRealParts(y), parts);
  }
  const Fault fault = CheckRightOperand(gpu, function, y, z);
  ForEachWalk(gpu, {&x, &y}, z, [&](const Walk& walk) {
    gpu.Launch(MapArgs<Binary>{walk, function, parameter, BitsOfElement(x), fault});
  });
}

void AddAllInto(Gpu& gpu, std::span<const Tensor* const> terms, Tensor& sum) {
  Tensor reals = AsRealParts(sum);
  const DType dtype = StorageType(reals.dtype());
  Tensor subtotal;
  if (terms.size() > AddAllArgs::kMostTerms) {
    subtotal = gpu.Allocate(WidenToInt64(dtype), {reals.size()});
  }
  AddAllArgs args = {.term_type = dtype, .count = reals.size()};
  while (!terms.empty()) {
    args.num_terms = std::min<int>(terms.size(), AddAllArgs::kMostTerms);
    for (int i = 0; i < args.num_terms; ++i) args.terms[i] = gpu.In(*terms[i]);
    terms = terms.subspan(args.num_terms);
    args.sum = gpu.Out(terms.empty() ? reals : subtotal);
    args.sum_type = terms.empty() ? dtype : subtotal.dtype();
    gpu.Launch(args);
    args.subtotal = args.sum;
  }
}

}  // namespace thaw::impl::gpu
