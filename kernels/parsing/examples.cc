// The ops that parse Example records.
#include "kernels/parsing/feature_outputs.h"
#include "kernels/parsing/ops.h"

namespace thaw::impl {
namespace {

Status ParseExamplesShape(ShapeContext& context) {
  return SetFeatureShapes(context, context.input(0), kExampleFeatures);
}

Status ParseExamples(KernelContext& context) {
  ExampleBatch batch;
  THAW_RETURN_IF_ERROR(batch.Parse(context.input(0), ExampleBatch::Kind::kExamples));
  return SetFeatureOutputs(context, batch, kExampleFeatures);
}

}  // namespace

void RegisterExampleParsing(Registry& registry) {
  const auto declare = [&](std::string_view head, std::string_view sparse_count,
                           std::string_view more_outputs) {
    OpBuilder op =
        registry.Op(Cat(head, ", dense_defaults: Tdense) -> (sparse_indices: ", sparse_count,
                        " * int64, sparse_values: sparse_types, sparse_shapes: ", sparse_count,
                        " * int64, dense_values: Tdense", more_outputs, ")"));
    op.Attrs(Cat(sparse_count, ": int >= 0; sparse_types: ", kFeatureTypes,
                 "; Tdense: ", kFeatureTypes))
        .Attrs("dense_shapes: list(shape) >= 0")
        .Shape(ParseExamplesShape)
        .Kernel(ParseExamples);
    return op;
  };
  declare(
      "ParseExample(serialized: string, names: string, sparse_keys: Nsparse * string, "
      "dense_keys: Ndense * string",
      "Nsparse", "")
      .Attrs("Ndense: int >= 0");
  declare(
      "ParseExampleV2(serialized: string, names: string, sparse_keys: string, "
      "dense_keys: string, ragged_keys: string",
      "num_sparse", ", ragged_values: ragged_value_types, ragged_row_splits: ragged_split_types")
      .Attrs(
          Cat("ragged_value_types: ", kFeatureTypes, "; ragged_split_types: list(indices) >= 0"));
  declare("ParseSingleExample(serialized: string", "num_sparse", "")
      .Attrs("sparse_keys: list(string) >= 0; dense_keys: list(string) >= 0");
}

}  // namespace thaw::impl
