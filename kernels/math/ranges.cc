// Evenly spaced numbers.
#include "core/op.h"
#include "kernels/math/checks.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

Status RangeShape(ShapeContext& context) {
  int64_t length = kUnknown;
  if (context.value(0) != nullptr && context.value(1) != nullptr && context.value(2) != nullptr) {
    THAW_ASSIGN_OR_RETURN(length,
                          RangeLength(*context.value(0), *context.value(1), *context.value(2)));
  }
  context.Set(0, {length});
  return OkStatus();
}

Status Range(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t length,
                        RangeLength(context.input(0), context.input(1), context.input(2)));
  Tensor& output = context.Allocate(0, {length});
  return Dispatch<kWideFloats | kIndices>(output.dtype(), [&]<typename T>() {
    const T start = context.input(0).scalar<T>();
    const T delta = context.input(2).scalar<T>();
    T* values = output.data<T>();
    for (int64_t i = 0; i < length; ++i) values[i] = start + static_cast<T>(i) * delta;
  });
}

Status LinSpaceShape(ShapeContext& context) {
  context.Set(0, {context.SizeFromInput(2)});
  return OkStatus();
}

Status LinSpace(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t count, LinSpaceLength(context));
  Tensor& output = context.Allocate(0, {count});
  return Dispatch<kWideFloats>(output.dtype(), [&]<typename T>() {
    const T start = context.input(0).scalar<T>();
    const T stop = context.input(1).scalar<T>();
    T* values = output.data<T>();
    values[count - 1] = stop;
    values[0] = start;
    for (int64_t i = 1; i < count - 1; ++i) values[i] = start + (stop - start) / (count - 1) * i;
  });
}

}  // namespace

void RegisterRanges(Registry& registry) {
  registry.Op("Range(start: Tidx, limit: Tidx, delta: Tidx) -> (output: Tidx)")
      .Attrs("Tidx: {floats, signed, uint16, uint32} = int32")
      .Shape(RangeShape)
      .Kernel(Range)
      .ComputeAs("Tidx", WidenNarrow)
      .Gradient(NoGradient);
  registry.Op("LinSpace(start: T, stop: T, num: Tidx) -> (output: T)")
      .Attrs("T: floats; Tidx: indices = int32")
      .Shape(LinSpaceShape)
      .Kernel(LinSpace)
      .ComputeAs("T", WidenHalves)
      .Gradient(NoGradient);
}

}  // namespace thaw::impl
