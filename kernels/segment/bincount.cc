// Bincount and DenseBincount.
#include "kernels/segment/checks.h"
#include "kernels/segment/ops.h"
#include "kernels/segment/segments.h"

namespace thaw::impl {
namespace {

Status CountIntoBins(KernelContext& context, bool is_dense, bool only_presence) {
  const Tensor& input = context.input(0);
  const Tensor& weights = context.input(2);
  THAW_ASSIGN_OR_RETURN(Shape shape, BinsShape(context, is_dense));
  const int64_t size = shape.back();
  const int64_t row_length = shape.rank() > 1 ? input.dim(1) : input.size();
  Tensor& output = context.SetOutput(0, Tensor::Zeros(weights.dtype(), std::move(shape)));

  const Indices values(input);
  return Dispatch<kIndices | kWideFloats>(output.dtype(), [&]<typename T>() {
    const T* weight = weights.size() > 0 ? weights.data<T>() : nullptr;
    T* bins = output.data<T>();
    for (int64_t first = 0; first < values.size(); first += row_length, bins += size) {
      for (int64_t i = first; i < first + row_length; ++i) {
        const int64_t bin = values[i];
        if (bin < 0) return CheckCountedValues(values);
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

Status Bincount(KernelContext& context) { return CountIntoBins(context, false, false); }

Status DenseBincountShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  if (input.rank() == 2) context.Set(0, {input.dim(0), context.SizeFromInput(1)});
  if (input.rank() == 0 || input.rank() == 1) return BincountShape(context);
  return OkStatus();
}

Status DenseBincount(KernelContext& context) {
  return CountIntoBins(context, true, context.attrs().Bool("binary_output"));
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
