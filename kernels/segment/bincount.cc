// Bincount and DenseBincount.
#include "kernels/segment/fold_rows.h"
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
  Tensor& output = context.Allocate(0, std::move(batch));

  const Indices values(input);
  Tensor bins(DType::kInt64, {values.size()});
  for (int64_t first = 0, row = 0; first < values.size(); first += row_length, ++row) {
    for (int64_t i = first; i < first + row_length; ++i) {
      THAW_REQUIRE(values[i] >= 0, "cannot count the negative value ", values[i]);
      bins.data<int64_t>()[i] = values[i] < size ? row * size + values[i] : -1;
    }
  }
  RowFolding folding{.fold = only_presence ? RowFold::kMax : RowFold::kSum,
                     .targets = bins.values<int64_t>(),
                     .initial = Tensor::Zeros(output.dtype(), {})};
  if (weights.size() > 0 && !only_presence)
    return FoldRows(folding, weights, output, context.pool());

  const Tensor zeros = Tensor::Zeros(DType::kInt64, bins.shape());
  folding.sources = zeros.data<int64_t>();
  const Tensor one = Convert(Tensor::Scalar<int32_t>(1), output.dtype());
  return FoldRows(folding, one, output, context.pool());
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
