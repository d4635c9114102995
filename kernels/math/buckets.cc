// Finding the interval that each value falls in.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "core/op.h"
#include "kernels/math/checks.h"
#include "kernels/math/ops.h"
#include "kernels/math/search.h"

namespace thaw::impl {
namespace {

template <bool kUpper>
Status SearchSorted(KernelContext& context) {
  const Tensor& sorted = context.input(0);
  const Tensor& values = context.input(1);
  THAW_RETURN_IF_ERROR(CheckSearchRows(sorted, values));
  Tensor positions(DType::kInt64, values.shape());
  constexpr DTypeSet kTypes = kComputeReals | DType::kBool | DType::kString;
  THAW_RETURN_IF_ERROR(Dispatch<kTypes>(values.dtype(), [&]<typename T>() {
    for (int64_t i = 0; i < values.size(); ++i) {
      const T* row = sorted.data<T>() + i / values.dim(1) * sorted.dim(1);
      positions.data<int64_t>()[i] =
          CountBoundsBefore<kUpper>(row, sorted.dim(1), values.data<T>()[i]);
    }
  }));
  context.SetOutput(0, Convert(positions, context.output_type(0)));
  return OkStatus();
}

class BucketizeKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(boundaries_, BucketBoundaries(context.attrs()));
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    auto* buckets = context.Allocate(0, x.shape()).data<int32_t>();
    return Dispatch<kWideFloats | kIndices>(x.dtype(), [&]<typename T>() {
      for (const T value : x.values<T>()) {
        *buckets++ = CountBoundsBefore<true>(boundaries_.data(), std::ssize(boundaries_), value);
      }
    });
  }

 private:
  std::vector<float> boundaries_;
};

Status HistogramShape(ShapeContext& context) {
  context.Set(0, {context.SizeFromInput(2)});
  return OkStatus();
}

// Values outside the range count towards the nearest bin.
Status HistogramFixedWidth(KernelContext& context) {
  const Tensor& range = context.input(1);
  THAW_REQUIRE(range.shape() == Shape{2}, "value_range must have shape [2], but has ",
               range.shape());
  THAW_ASSIGN_OR_RETURN(const int64_t bins, IntScalar(context.input(2), "nbins"));
  THAW_REQUIRE(bins > 0, "nbins must be positive, but is ", bins);
  const double lowest = RealAt(range, 0);
  const double highest = RealAt(range, 1);
  THAW_REQUIRE(lowest < highest, "value_range must rise, but is [", lowest, ",", highest, "]");
  // Distances in float32 are rounded as TensorFlow's are: it decides values on a bin's edge.
  const auto distance = [&](double value) {
    return range.dtype() == DType::kFloat ? static_cast<float>(value - lowest) : value - lowest;
  };
  const double width = distance(highest) / static_cast<double>(bins);
  const Tensor values = Convert(context.input(0), DType::kDouble);
  Tensor counts = Tensor::Zeros(DType::kInt64, {bins});
  for (const double value : values.values<double>()) {
    THAW_REQUIRE(!std::isnan(value), "the values include NaN");
    const double bin = distance(std::max(value, lowest)) / width;
    ++counts
          .data<int64_t>()[bin < static_cast<double>(bins) ? static_cast<int64_t>(bin) : bins - 1];
  }
  context.SetOutput(0, Convert(counts, context.output_type(0)));
  return OkStatus();
}

void SearchOp(Registry& registry, std::string_view name, KernelFunction kernel) {
  registry.Op(Cat(name, "(sorted_inputs: T, values: T) -> (output: out_type)"))
      .Attrs("T: {reals, quantized, bool, string}; out_type: indices = int32")
      .Shape(SameAsInput<1>)
      .Kernel(kernel)
      .ComputeAs("T", WidenNarrow);
}

}  // namespace

void RegisterBuckets(Registry& registry) {
  SearchOp(registry, "LowerBound", SearchSorted<false>);
  SearchOp(registry, "UpperBound", SearchSorted<true>);
  registry.Op("Bucketize(input: T) -> (output: int32)")
      .Attrs("T: {wide_floats, indices}; boundaries: list(float)")
      .Shape(SameAsInput)
      .Kernel<BucketizeKernel>();
  registry.Op("HistogramFixedWidth(values: T, value_range: T, nbins: int32) -> (out: dtype)")
      .Attrs("T: {wide_floats, indices}; dtype: indices = int32")
      .Shape(HistogramShape)
      .Kernel(HistogramFixedWidth);
}

}  // namespace thaw::impl
