// Bincount and DenseBincount.
#include "kernels/segment/ops.h"
#include "kernels/segment/segments.h"

namespace thaw::impl {
namespace {

// Counts all the values together, or, where `batch` has an axis, each row by itself.
Status CountIntoBins(KernelContext& context, Shape batch, bool only_presence) {
  const Tensor& input = context.input(0);
  const Tensor& weights = context.input(2);
  THAW_ASSIGN_OR_RETURN(const int64_t size, ReadRowCount(context.input(1), "size"));
  THAW_REQUIRE(weights.size() == 0 || weights.shape() == input.shape(),
               "weights must be empty or have the shape of the values, ", input.shape(),
               ", but has shape ", weights.shape());
  const int64_t row_length = batch.rank() > 0 ? input.dim(1) : input.size();
  batch.push_back(size);
  Tensor& output = context.SetOutput(0, Tensor::Zeros(weights.dtype(), std::move(batch)));

  const Indices values(input);
  return Dispatch<kIndices | kWideFloats>(output.dtype(), [&]<typename T>() {
    const T* weight = weights.size() > 0 ? weights.data<T>() : nullptr;
    T* bins = output.data<T>();
    for (int64_t first = 0; first < values.size(); first += row_length, bins += size) {
      for (int64_t i = first; i < first + row_length; ++i) {
        const int64_t bin = values[i];
        THAW_REQUIRE(bin >= 0, "cannot count the negative value ", values[i]);
        if (bin >= size) continue;
        bins[bin] = only_presence ? 1 : bins[bin] + (weight != nullptr ? weight[i] : 1);
      }
    }
    return OkStatus();
  });
}

Status BincountShape(ShapeContext& context) {
  context.Set(0, {context.SizeFromInput(1)});
  return OkStatus();
}

Status Bincount(KernelContext& context) { return CountIntoBins(context, {}, false); }

Status DenseBincountShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  if (input.rank() == 2) context.Set(0, {input.dim(0), context.SizeFromInput(1)});
  if (input.rank() == 0 || input.rank() == 1) return BincountShape(context);
  return OkStatus();
}

Status DenseBincount(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_REQUIRE(input.rank() <= 2, "input must have at most 2 axes, but has shape ", input.shape());
  return CountIntoBins(context, input.rank() == 2 ? Shape{input.dim(0)} : Shape(),
                       context.attrs().Bool("binary_output"));
}

}  // namespace

void RegisterBincount(Registry& registry) {
  registry.Op("Bincount(arr: int32, size: int32, weights: T) -> (bins: T)")
      .Attrs("T: {indices, wide_floats}")
      .Shape(BincountShape)
      .Kernel(Bincount);
  registry.Op("DenseBincount(input: Tidx, size: Tidx, weights: T) -> (output: T)")
      .Attrs("Tidx: indices; T: {indices, wide_floats}; binary_output: bool = false")
      .Shape(DenseBincountShape)
      .Kernel(DenseBincount);
}

}  // namespace thaw::impl
