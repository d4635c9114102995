// RaggedTensorToVariant and RaggedTensorFromVariant, which let a loop run over ragged rows.
#include <algorithm>
#include <memory>

#include "kernels/ragged/ops.h"
#include "kernels/ragged/ragged_tensor.h"
#include "kernels/segment/segments.h"
#include "kernels/sparse/elements.h"

namespace thaw::impl {
namespace {

struct RaggedVariant final : Object {
  explicit RaggedVariant(RaggedTensor tensor) : ragged(std::move(tensor)) {
    ragged.values = ragged.values.Retained();
  }
  std::string Describe() const override { return "a ragged tensor"; }

  RaggedTensor ragged;
};

Status RaggedToVariantShape(ShapeContext& context) {
  if (!context.attrs().Bool("batched_input")) return ScalarShapes(context);
  const int64_t first = context.input(0).dim(0);
  context.Set(0, {context.num_inputs() > 1 ? std::max(first - 1, kUnknown) : first});
  return OkStatus();
}

Status RaggedToVariant(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(RaggedTensor ragged,
                        RaggedTensor::FromInputs(context, context.num_inputs() - 1));
  if (!context.attrs().Bool("batched_input")) {
    *context.Allocate(0, {}).data<ObjectPtr>() = std::make_shared<RaggedVariant>(std::move(ragged));
    return OkStatus();
  }
  THAW_REQUIRE(ragged.values.rank() > 0, "a scalar has no rows to encode");
  auto* rows = context.Allocate(0, {ragged.rows()}).data<ObjectPtr>();
  for (int64_t row = 0; row < ragged.rows(); ++row) {
    rows[row] = std::make_shared<RaggedVariant>(ragged.Row(row));
  }
  return OkStatus();
}

using RaggedParts = std::vector<const RaggedTensor*>;

StatusOr<RaggedParts> DecodeRaggedParts(const Tensor& encoded, int64_t ragged_rank, DType dtype) {
  RaggedParts parts;
  for (const ObjectPtr& object : encoded.values<ObjectPtr>()) {
    const auto* variant = dynamic_cast<const RaggedVariant*>(object.get());
    THAW_REQUIRE(variant != nullptr, "element ", parts.size(), " is ",
                 object != nullptr ? object->Describe() : "empty", ", not a ragged tensor");
    const RaggedTensor& part = variant->ragged;
    THAW_REQUIRE(part.ragged_rank() == ragged_rank && part.values.dtype() == dtype, "element ",
                 parts.size(), " has ", part.values.dtype(), " values and ragged rank ",
                 part.ragged_rank(), ", but the node expects ", dtype, " and ", ragged_rank);
    parts.push_back(&part);
  }
  return parts;
}

// With `as_rows`, the values of each part are one row of the result.
StatusOr<Tensor> JoinRaggedValues(const RaggedParts& parts, DType dtype, bool as_rows) {
  if (parts.empty()) return Tensor(dtype, {0});
  std::vector<Tensor> pieces;
  for (const RaggedTensor* part : parts) {
    const Tensor& values = part->values;
    const Tensor& piece =
        pieces.emplace_back(as_rows ? values.Reshaped(WithRowCount(values.shape(), 1, 0)) : values);
    THAW_REQUIRE(piece.rank() > 0 && piece.shape().Slice(1) == pieces[0].shape().Slice(1),
                 "cannot stack values of shapes ", parts[0]->values.shape(), " and ",
                 values.shape());
  }
  return AppendRows(pieces);
}

// The splits of the tensor whose elements, arranged in `shape`, are the parts.
std::vector<RowSplits> StackRowSplits(const RaggedParts& parts, const Shape& shape,
                                      int64_t ragged_rank) {
  std::vector<RowSplits> levels = UniformRowSplits(shape);
  RowSplits& outer = levels.emplace_back(1, 0);
  for (const RaggedTensor* part : parts) outer.push_back(outer.back() + part->rows());
  for (int level = 0; level < ragged_rank; ++level) {
    RowSplits& joined = levels.emplace_back(1, 0);
    for (const RaggedTensor* part : parts) {
      AppendRowLengths(part->splits[level], {0, std::ssize(part->splits[level]) - 1}, joined);
    }
  }
  return levels;
}

Status RaggedFromVariantShape(ShapeContext& context) {
  THAW_RETURN_IF_ERROR(RaggedVectorShapes(context));
  context.Set(context.num_outputs() - 1, {});
  return OkStatus();
}

Status RaggedFromVariant(KernelContext& context) {
  const Tensor& encoded = context.input(0);
  const int output_rank = context.num_outputs() - 1;
  const DType dtype = context.output_type(output_rank);
  const bool is_dense_stack = output_rank == 0 && encoded.rank() == 1;
  const int64_t part_rank = is_dense_stack ? 0 : output_rank - encoded.rank();
  const int64_t stated_rank = context.attrs().Int("input_ragged_rank");
  THAW_REQUIRE(part_rank >= 0 && (stated_rank == -1 || stated_rank == part_rank),
               "output_ragged_rank ", output_rank, " is not input_ragged_rank ", stated_rank,
               " plus the rank of the input, ", encoded.rank());
  THAW_ASSIGN_OR_RETURN(const RaggedParts parts, DecodeRaggedParts(encoded, part_rank, dtype));
  if (encoded.rank() == 0) return parts[0]->SetOutputs(context);

  RaggedTensor stacked;
  THAW_ASSIGN_OR_RETURN(stacked.values, JoinRaggedValues(parts, dtype, is_dense_stack));
  if (!is_dense_stack) stacked.splits = StackRowSplits(parts, encoded.shape(), part_rank);
  return stacked.SetOutputs(context);
}

}  // namespace

void RegisterRaggedVariants(Registry& registry) {
  registry
      .Op("RaggedTensorToVariant(rt_nested_splits: RAGGED_RANK * Tsplits, "
          "rt_dense_values: Tvalues) -> (encoded_ragged: variant)")
      .Attrs("RAGGED_RANK: int >= 0; Tvalues: type; Tsplits: indices = int64; batched_input: bool")
      .Shape(RaggedToVariantShape)
      .Kernel(RaggedToVariant);
  registry
      .Op("RaggedTensorFromVariant(encoded_ragged: variant) -> "
          "(output_nested_splits: output_ragged_rank * Tsplits, output_dense_values: Tvalues)")
      .Attrs(
          "input_ragged_rank: int >= -1; output_ragged_rank: int >= 0; Tvalues: type; "
          "Tsplits: indices = int64")
      .Shape(RaggedFromVariantShape)
      .Kernel(RaggedFromVariant);
}

}  // namespace thaw::impl
