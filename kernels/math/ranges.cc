// Evenly spaced numbers.
#include <cmath>
#include <type_traits>

#include "core/op.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

// Old graphs give these scalars as vectors of one element.
Status RequireSingleNumber(const Tensor& tensor, std::string_view what) {
  THAW_REQUIRE(tensor.rank() <= 1 && tensor.size() == 1, what, " must be a scalar, but has shape ",
               tensor.shape());
  return OkStatus();
}

template <typename T>
StatusOr<int64_t> CountSteps(T start, T limit, T delta) {
  THAW_REQUIRE(delta != 0, "delta must not be zero");
  THAW_REQUIRE(delta > 0 ? start <= limit : start >= limit, "steps of ", delta,
               " do not lead from ", start, " to ", limit);
  constexpr auto kMostSteps = static_cast<T>(0x1p62);
  T steps;
  if constexpr (std::is_integral_v<T>) {
    // Unsigned, as the distance between two int64 need not fit in one.
    const uint64_t distance = delta > 0 ? limit - start : start - limit;
    const uint64_t stride = delta > 0 ? delta : -delta;
    steps = distance / stride + (distance % stride != 0 ? 1 : 0);
  } else {
    steps = std::ceil((limit - start) / delta);
  }
  THAW_REQUIRE(steps >= 0 && steps < kMostSteps, "the range from ", start, " to ", limit,
               " in steps of ", delta, " is too long");
  return static_cast<int64_t>(steps);
}

StatusOr<int64_t> RangeLength(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  THAW_RETURN_IF_ERROR(RequireSingleNumber(start, "start"));
  THAW_RETURN_IF_ERROR(RequireSingleNumber(limit, "limit"));
  THAW_RETURN_IF_ERROR(RequireSingleNumber(delta, "delta"));
  if (!kFloats.contains(start.dtype())) return CountSteps(IntAt(start), IntAt(limit), IntAt(delta));
  if (start.dtype() == DType::kDouble) {
    return CountSteps(RealAt(start), RealAt(limit), RealAt(delta));
  }
  // The length depends on the rounding of the quotient, so it is worked out in float too.
  return CountSteps<float>(RealAt(start), RealAt(limit), RealAt(delta));
}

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
  THAW_RETURN_IF_ERROR(RequireSingleNumber(context.input(0), "start"));
  THAW_RETURN_IF_ERROR(RequireSingleNumber(context.input(1), "stop"));
  THAW_ASSIGN_OR_RETURN(const int64_t count, IntScalar(context.input(2), "num"));
  THAW_REQUIRE(count > 0, "num must be positive, but is ", count);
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
