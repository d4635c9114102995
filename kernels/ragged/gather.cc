// RaggedGather.
#include "kernels/ragged/ops.h"
#include "kernels/ragged/ragged_tensor.h"
#include "kernels/segment/rearranged.h"
#include "kernels/segment/segments.h"

namespace thaw::impl {
namespace {

Status RaggedGatherShape(ShapeContext& context) {
  THAW_RETURN_IF_ERROR(RaggedVectorShapes(context));
  context.Set(context.num_outputs() - 1,
              WithPartialRowCount(context.input(context.num_inputs() - 2), kUnknown));
  return OkStatus();
}

Status RaggedGather(KernelContext& context) {
  const int ragged_rank = context.num_inputs() - 2;
  THAW_ASSIGN_OR_RETURN(const RaggedTensor params, RaggedTensor::FromInputs(context, ragged_rank));
  const Tensor& indices = context.input(ragged_rank + 1);
  const Indices rows(indices);
  THAW_RETURN_IF_ERROR(CheckRowIds(rows, params.rows(), "indices"));
  if (indices.rank() == 0) return params.Row(rows[0]).SetOutputs(context);

  RaggedTensor result = params.Pick({rows.begin(), rows.end()});
  const std::vector<RowSplits> outer = UniformRowSplits(indices.shape());
  result.splits.insert(result.splits.begin(), outer.begin(), outer.end());
  return result.SetOutputs(context);
}

}  // namespace

void RegisterRaggedGather(Registry& registry) {
  registry
      .Op("RaggedGather(params_nested_splits: PARAMS_RAGGED_RANK * Tsplits, "
          "params_dense_values: Tvalues, indices: Tindices) -> "
          "(output_nested_splits: OUTPUT_RAGGED_RANK * Tsplits, output_dense_values: Tvalues)")
      .Attrs(
          "Tvalues: type; Tindices: indices; Tsplits: indices = int64; "
          "PARAMS_RAGGED_RANK: int >= 1; OUTPUT_RAGGED_RANK: int >= 0")
      .Shape(RaggedGatherShape)
      .Gradient(RearrangedGradient)
      .Kernel(RaggedGather);
}

}  // namespace thaw::impl
