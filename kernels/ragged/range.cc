// RaggedRange.
#include <cmath>

#include "kernels/ragged/ops.h"
#include "kernels/ragged/ragged_tensor.h"

namespace thaw::impl {
namespace {

// How many of start, start + delta, ... lie before `limit`. A double, as it may be any size.
template <typename T>
double RaggedRowLength(T start, T limit, T delta) {
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  if constexpr (std::is_integral_v<T>) {
    const auto distance = static_cast<uint64_t>(delta > 0 ? limit - start : start - limit);
    const auto step = static_cast<uint64_t>(delta > 0 ? delta : -delta);
    const uint64_t length = (distance - 1) / step + 1;
    return static_cast<double>(length);
  } else {
    return std::ceil(std::abs((limit - start) / delta));
  }
}

template <typename T>
Status MakeRaggedRanges(const KernelContext& context, int64_t rows, RaggedTensor& result) {
  const auto at = [&](int input, int64_t row) {
    return context.input(input).data<T>()[context.input(input).rank() == 0 ? 0 : row];
  };
  const double most_values = context.output_type(0) == DType::kInt32 ? INT32_MAX : 0x1p53;
  RowSplits& splits = result.splits.emplace_back(1, 0);
  for (int64_t row = 0; row < rows; ++row) {
    THAW_REQUIRE(at(2, row) != 0, "the delta of row ", row, " is 0");
    const double length = RaggedRowLength(at(0, row), at(1, row), at(2, row));
    THAW_REQUIRE(splits.back() + length <= most_values, "the range from ", at(0, row), " to ",
                 at(1, row), " by ", at(2, row), " has too many values");
    splits.push_back(splits.back() + static_cast<int64_t>(length));
  }
  result.values = Tensor(kDTypeOf<T>, {splits.back()});
  for (int64_t row = 0; row < rows; ++row) {
    T value = at(0, row);
    const T delta = at(2, row);
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i, value += delta) {
      result.values.data<T>()[i] = value;
    }
  }
  return OkStatus();
}

Status RaggedRangeShape(ShapeContext& context) {
  int64_t rows = 1;
  for (int i = 0; i < context.num_inputs(); ++i) {
    if (context.input(i).rank() != 0) rows = context.input(i).dim(0);
  }
  context.Set(0, {rows == kUnknown ? kUnknown : rows + 1});
  context.Set(1, {kUnknown});
  return OkStatus();
}

Status RaggedRange(KernelContext& context) {
  Shape rows;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Shape& shape = context.input(i).shape();
    if (shape.rank() == 0) continue;
    THAW_REQUIRE(shape.rank() == 1 && (rows.rank() == 0 || rows == shape),
                 "starts, limits and deltas must be scalars, or vectors of one length");
    rows = shape;
  }
  RaggedTensor result;
  THAW_RETURN_IF_ERROR(Dispatch<kWideFloats | DType::kInt64>(
      context.input(0).dtype(),
      [&]<typename T>() { return MakeRaggedRanges<T>(context, rows.num_elements(), result); }));
  return result.SetOutputs(context);
}

}  // namespace

void RegisterRaggedRange(Registry& registry) {
  registry
      .Op("RaggedRange(starts: T, limits: T, deltas: T) -> "
          "(rt_nested_splits: Tsplits, rt_dense_values: T)")
      .Attrs("T: {bfloat16, wide_floats, indices} = int32; Tsplits: indices = int64")
      .Shape(RaggedRangeShape)
      .Gradient(NoGradient)
      .Kernel(RaggedRange)
      .ComputeAs("T", WidenToInt64);
}

}  // namespace thaw::impl
