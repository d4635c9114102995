#include "kernels/math/checks.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "kernels/math/elementwise.h"

namespace thaw::impl {
namespace {

template <typename T>
Status RequireAllFinite(std::span<const T> values, std::string_view message) {
  const auto bad = std::ranges::find_if_not(values, [](T x) { return std::isfinite(x); });
  if (bad == values.end()) return OkStatus();
  const bool has_nan = std::ranges::any_of(values, [](T x) { return std::isnan(x); });
  const bool has_inf = std::ranges::any_of(values, [](T x) { return std::isinf(x); });
  const char* kinds = !has_inf ? "NaN" : has_nan ? "Inf and NaN" : "Inf";
  return InvalidArgument(message, ": the tensor has ", kinds, " values, the first at element ",
                         bad - values.begin());
}

// The stored bits of the mantissa of a float, or of each part of a complex number.
int MantissaBits(DType dtype) {
  if (dtype == DType::kBfloat16) return 7;
  if (dtype == DType::kHalf) return 10;
  return dtype == DType::kFloat || dtype == DType::kComplex64 ? 23 : 52;
}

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

}  // namespace

Status RequireNoIntegerZero(const Tensor& divisors) {
  if (!kIntegers.contains(divisors.dtype())) return OkStatus();
  return Dispatch<kIntegers>(divisors.dtype(), [&]<typename T>() -> Status {
    THAW_REQUIRE(std::ranges::count(divisors.values<T>(), T{0}) == 0, "integer division by zero");
    return OkStatus();
  });
}

Status RequireNoNegativeInteger(const Tensor& exponents) {
  if (!kIndices.contains(exponents.dtype())) return OkStatus();
  for (int64_t exponent : Indices(exponents)) {
    THAW_REQUIRE(exponent >= 0, "an integer cannot be raised to the negative power ", exponent);
  }
  return OkStatus();
}

Status RequireFinite(const Tensor& wide_floats, std::string_view message) {
  return Dispatch<kWideFloats>(wide_floats.dtype(), [&]<typename T>() {
    return RequireAllFinite(wide_floats.values<T>(), message);
  });
}

Status CheckClipBounds(const Tensor& x, const Tensor& lowest, const Tensor& highest) {
  for (const Tensor* bound : {&lowest, &highest}) {
    THAW_REQUIRE(bound->rank() == 0 || bound->shape() == x.shape(),
                 "a bound must be a scalar or have the input's shape ", x.shape(),
                 ", but has shape ", bound->shape());
  }
  return OkStatus();
}

Status CheckCrossFactors(const Tensor& left, const Tensor& right) {
  THAW_RETURN_IF_ERROR(RequireSameShape(left, right));
  THAW_REQUIRE(left.rank() > 0 && left.shape().back() == 3,
               "the last axis must have size 3, but the shape is ", left.shape());
  return OkStatus();
}

Status CheckSearchRows(const Tensor& sorted, const Tensor& values) {
  THAW_REQUIRE(sorted.rank() == 2 && values.rank() == 2 && sorted.dim(0) == values.dim(0),
               "the inputs must be matrices with as many rows as each other, but have shapes ",
               sorted.shape(), " and ", values.shape());
  return OkStatus();
}

StatusOr<std::vector<float>> BucketBoundaries(const Attrs& attrs) {
  std::vector<float> boundaries = attrs.Floats("boundaries");
  THAW_REQUIRE(std::ranges::is_sorted(boundaries), "the boundaries ", boundaries,
               " are not sorted");
  return boundaries;
}

int BitsDroppedByCast(const Attrs& attrs) {
  const DType from = attrs.Type("SrcT");
  const DType to = attrs.Type("DstT");
  if (!attrs.Bool("Truncate") || !((from | to) - kInexact).empty()) return 0;
  if (MantissaBits(from) <= MantissaBits(to)) return 0;
  return MantissaBits(WidenHalves(from)) - MantissaBits(to);
}

// A condition that is a vector chooses along the first axis, not the last.
StatusOr<SelectShapes> ShapesOfSelect(const KernelContext& context) {
  const Shape& shape = context.input(1).shape();
  THAW_REQUIRE(shape == context.input(2).shape(), "'t' and 'e' must have the same shape, but have ",
               shape, " and ", context.input(2).shape());
  Shape condition = context.input(0).shape();
  const bool chooses_rows = condition.rank() == 1 && shape.rank() > 1 && condition[0] == shape[0];
  THAW_REQUIRE(chooses_rows || condition.rank() == 0 || condition == shape,
               "the condition must be a scalar, or match the shape ", shape,
               " or its first size, but has shape ", condition);
  while (chooses_rows && condition.rank() < shape.rank()) condition.push_back(1);
  return SelectShapes{condition, shape};
}

StatusOr<SelectShapes> ShapesOfSelectV2(const KernelContext& context) {
  const Shape& condition = context.input(0).shape();
  THAW_ASSIGN_OR_RETURN(Shape shape,
                        BroadcastShapes(context.input(1).shape(), context.input(2).shape()));
  THAW_ASSIGN_OR_RETURN(shape, BroadcastShapes(condition, shape));
  return SelectShapes{condition, shape};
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

StatusOr<int64_t> LinSpaceLength(const KernelContext& context) {
  THAW_RETURN_IF_ERROR(RequireSingleNumber(context.input(0), "start"));
  THAW_RETURN_IF_ERROR(RequireSingleNumber(context.input(1), "stop"));
  THAW_ASSIGN_OR_RETURN(const int64_t count, IntScalar(context.input(2), "num"));
  THAW_REQUIRE(count > 0, "num must be positive, but is ", count);
  return count;
}

}  // namespace thaw::impl
