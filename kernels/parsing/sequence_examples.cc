// The ops that parse SequenceExample records.
#include "kernels/parsing/feature_outputs.h"
#include "kernels/parsing/ops.h"

namespace thaw::impl {
namespace {

Status ParseSequencesShape(ShapeContext& context) {
  THAW_RETURN_IF_ERROR(SetFeatureShapes(context, context.input(0), kContextFeatures));
  return SetFeatureShapes(context, context.input(0), kFeatureLists);
}

Status ParseSequences(KernelContext& context) {
  ExampleBatch batch;
  THAW_RETURN_IF_ERROR(batch.Parse(context.input(0), ExampleBatch::Kind::kSequenceExamples));
  THAW_RETURN_IF_ERROR(SetFeatureOutputs(context, batch, kContextFeatures));
  return SetFeatureOutputs(context, batch, kFeatureLists);
}

// `more_context` and `more_lists` are the outputs that only some versions have.
OpBuilder DeclareSequenceParser(Registry& registry, std::string_view head,
                                std::string_view more_context, std::string_view more_lists) {
  OpBuilder op = registry.Op(
      Cat(head,
          " -> (context_sparse_indices: Ncontext_sparse * int64, "
          "context_sparse_values: context_sparse_types, "
          "context_sparse_shapes: Ncontext_sparse * int64, context_dense_values: Tcontext_dense",
          more_context,
          ", feature_list_sparse_indices: Nfeature_list_sparse * int64, "
          "feature_list_sparse_values: feature_list_sparse_types, "
          "feature_list_sparse_shapes: Nfeature_list_sparse * int64, "
          "feature_list_dense_values: feature_list_dense_types",
          more_lists, ")"));
  for (const char* types : {"context_sparse_types", "Tcontext_dense", "feature_list_dense_types",
                            "feature_list_sparse_types"}) {
    op.Attrs(Cat(types, ": ", kFeatureTypes, " = []"));
  }
  op.Attrs(
        "Ncontext_sparse: int >= 0 = 0; Nfeature_list_sparse: int >= 0 = 0; "
        "Nfeature_list_dense: int >= 0 = 0; context_dense_shapes: list(shape) >= 0 = []; "
        "feature_list_dense_shapes: list(shape) >= 0 = []")
      .Shape(ParseSequencesShape)
      .Kernel(ParseSequences);
  return op;
}

}  // namespace

void RegisterSequenceExampleParsing(Registry& registry) {
  constexpr std::string_view kLengths = ", feature_list_dense_lengths: Nfeature_list_dense * int64";
  DeclareSequenceParser(
      registry,
      "ParseSingleSequenceExample(serialized: string, "
      "feature_list_dense_missing_assumed_empty: string, "
      "context_sparse_keys: Ncontext_sparse * string, context_dense_keys: Ncontext_dense * string, "
      "feature_list_sparse_keys: Nfeature_list_sparse * string, "
      "feature_list_dense_keys: Nfeature_list_dense * string, "
      "context_dense_defaults: Tcontext_dense, debug_name: string)",
      "", "")
      .Attrs("Ncontext_dense: int >= 0 = 0");
  DeclareSequenceParser(registry,
                        "ParseSequenceExample(serialized: string, debug_name: string, "
                        "context_dense_defaults: Tcontext_dense)",
                        "", kLengths)
      .Attrs(
          "feature_list_dense_missing_assumed_empty: list(string) >= 0; "
          "context_sparse_keys: list(string) >= 0; context_dense_keys: list(string) >= 0; "
          "feature_list_sparse_keys: list(string) >= 0; "
          "feature_list_dense_keys: list(string) >= 0; Ncontext_dense: int >= 0 = 0");
  DeclareSequenceParser(
      registry,
      "ParseSequenceExampleV2(serialized: string, debug_name: string, context_sparse_keys: string, "
      "context_dense_keys: string, context_ragged_keys: string, feature_list_sparse_keys: string, "
      "feature_list_dense_keys: string, feature_list_ragged_keys: string, "
      "feature_list_dense_missing_assumed_empty: bool, context_dense_defaults: Tcontext_dense)",
      ", context_ragged_values: context_ragged_value_types, "
      "context_ragged_row_splits: context_ragged_split_types",
      Cat(kLengths,
          ", feature_list_ragged_values: feature_list_ragged_value_types, "
          "feature_list_ragged_outer_splits: feature_list_ragged_split_types, "
          "feature_list_ragged_inner_splits: feature_list_ragged_split_types"))
      .Attrs(Cat("context_ragged_value_types: ", kFeatureTypes, " = []"))
      .Attrs(Cat("feature_list_ragged_value_types: ", kFeatureTypes, " = []"))
      .Attrs(
          "context_ragged_split_types: list(indices) >= 0 = []; "
          "feature_list_ragged_split_types: list(indices) >= 0 = []");
}

}  // namespace thaw::impl
