// The cross product of vectors in three dimensions.
#include "core/op.h"
#include "kernels/math/checks.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

Status Cross(KernelContext& context) {
  const Tensor& left = context.input(0);
  THAW_RETURN_IF_ERROR(CheckCrossFactors(left, context.input(1)));
  Tensor& output = context.Allocate(0, left.shape());
  return Dispatch<kComputeReals>(left.dtype(), [&]<typename T>() {
    for (int64_t i = 0; i < left.size(); i += 3) {
      const T* a = left.data<T>() + i;
      const T* b = context.input(1).data<T>() + i;
      T* product = output.data<T>() + i;
      product[0] = a[1] * b[2] - a[2] * b[1];
      product[1] = a[2] * b[0] - a[0] * b[2];
      product[2] = a[0] * b[1] - a[1] * b[0];
    }
  });
}

Status CrossGradient(GradientContext& context) {
  context.Set(0, context.Op("Cross", {context.input(1), context.gradient()}));
  context.Set(1, context.Op("Cross", {context.gradient(), context.input(0)}));
  return OkStatus();
}

}  // namespace

void RegisterCross(Registry& registry) {
  registry.Op("Cross(a: T, b: T) -> (product: T)")
      .Attrs("T: reals")
      .Shape(SameAsInput)
      .Kernel(Cross)
      .ComputeAs("T", WidenNarrow)
      .Gradient(CrossGradient);
}

}  // namespace thaw::impl
