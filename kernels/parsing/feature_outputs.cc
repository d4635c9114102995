#include "kernels/parsing/feature_outputs.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "kernels/parsing/feature_tensors.h"

namespace thaw::impl {
namespace {

// No outputs where this op lacks the argument.
ArgRange GroupOutputs(const OpCall& call, FeatureGroup group, std::string_view suffix) {
  const std::string name = Cat(group.prefix, suffix);
  const bool exists = std::any_of(call.op->outputs.begin(), call.op->outputs.end(),
                                  [&](const ArgSchema& arg) { return arg.name == name; });
  return exists ? call.output_range(name) : ArgRange{};
}

// Where the outputs of a group stand.
struct GroupLayout {
  static StatusOr<GroupLayout> Of(const OpCall& call, FeatureGroup group) {
    const auto find = [&](std::string_view suffix) { return GroupOutputs(call, group, suffix); };
    const GroupLayout layout{
        .sparse_indices = find("sparse_indices"),
        .sparse_values = find("sparse_values"),
        .sparse_shapes = find("sparse_shapes"),
        .dense_values = find("dense_values"),
        .dense_lengths = find("dense_lengths"),
        .ragged_values = find("ragged_values"),
        .ragged_splits = find(group.is_list ? "ragged_inner_splits" : "ragged_row_splits"),
        .ragged_outer_splits = find("ragged_outer_splits"),
        .dense_shapes = call.attrs.Shapes(Cat(group.prefix, "dense_shapes"))};
    const int dense = layout.dense_values.count;
    THAW_REQUIRE(layout.sparse_indices.count == layout.sparse_values.count &&
                     layout.ragged_splits.count == layout.ragged_values.count &&
                     std::ssize(layout.dense_shapes) == dense &&
                     (layout.dense_lengths.count == dense || layout.dense_lengths.count == 0),
                 "the attributes disagree on the number of ", group.prefix, "features");
    return layout;
  }

  ArgRange sparse_indices;
  ArgRange sparse_values;
  ArgRange sparse_shapes;
  ArgRange dense_values;
  ArgRange dense_lengths;
  ArgRange ragged_values;
  ArgRange ragged_splits;
  ArgRange ragged_outer_splits;
  std::span<const PartialShape> dense_shapes;
};

using FeatureKeys = std::vector<std::string_view>;

// The strings of an attribute, or of all the tensors of an argument, whichever the op has.
FeatureKeys ReadFeatureKeys(const KernelContext& context, const std::string& name) {
  if (context.attrs().Has(name)) {
    const std::vector<std::string>& keys = context.attrs().Strings(name);
    return {keys.begin(), keys.end()};
  }
  FeatureKeys keys;
  const ArgRange inputs = context.call().input_range(name);
  for (int i = inputs.first; i < inputs.first + inputs.count; ++i) {
    const auto texts = context.input(i).values<std::string>();
    keys.insert(keys.end(), texts.begin(), texts.end());
  }
  return keys;
}

class GroupWriter {
 public:
  GroupWriter(KernelContext& context, const ExampleBatch& batch, FeatureGroup group,
              const GroupLayout& layout)
      : context_(context), batch_(batch), group_(group), layout_(layout) {}

  Status WriteAll() {
    THAW_RETURN_IF_ERROR(
        WriteEach("dense_keys", layout_.dense_values,
                  group_.is_list ? &GroupWriter::WriteDenseList : &GroupWriter::WriteDense));
    THAW_RETURN_IF_ERROR(
        WriteEach("sparse_keys", layout_.sparse_values, &GroupWriter::WriteSparse));
    return WriteEach("ragged_keys", layout_.ragged_values, &GroupWriter::WriteRagged);
  }

 private:
  using Write = Status (GroupWriter::*)(int, const FeatureColumn&, DType);

  Status WriteEach(std::string_view keys_suffix, ArgRange values, Write write) {
    if (values.count == 0) return OkStatus();
    const std::string name = Cat(group_.prefix, keys_suffix);
    const FeatureKeys keys = ReadFeatureKeys(context_, name);
    THAW_REQUIRE(std::ssize(keys) == values.count, name, " has ", Count(std::ssize(keys), "key"),
                 ", but the node has types for ", values.count);
    for (int i = 0; i < values.count; ++i) {
      const FeatureColumn column =
          group_.is_list ? batch_.FeatureLists(keys[i]) : batch_.Features(keys[i]);
      THAW_RETURN_IF_ERROR((this->*write)(i, column, context_.output_type(values.first + i)));
    }
    return OkStatus();
  }

  Status WriteDense(int i, const FeatureColumn& column, DType /*dtype*/) {
    if (i == 0) defaults_ = context_.call().input_range(Cat(group_.prefix, "dense_defaults"));
    THAW_ASSIGN_OR_RETURN(Tensor dense, DenseFeature(column, layout_.dense_shapes[i],
                                                     context_.input(defaults_.first + i)));
    context_.SetOutput(layout_.dense_values.first + i, std::move(dense));
    return OkStatus();
  }

  Status WriteDenseList(int i, const FeatureColumn& column, DType dtype) {
    THAW_REQUIRE(!column.is_missing_somewhere || MayBeMissing(i, column.key), "feature list '",
                 column.key, "' is missing; allow_missing would read it as empty");
    THAW_ASSIGN_OR_RETURN(Tensor dense,
                          DenseFeature(column, layout_.dense_shapes[i], Tensor(dtype, {0})));
    context_.SetOutput(layout_.dense_values.first + i, std::move(dense));
    if (layout_.dense_lengths.count > 0) {
      context_.SetOutput(layout_.dense_lengths.first + i,
                         Tensor::Vector(column.steps).Reshaped(context_.input(0).shape()));
    }
    return OkStatus();
  }

  // An op has either the keys that may be missing, or a flag for each key.
  bool MayBeMissing(int i, std::string_view key) const {
    const std::string name = "feature_list_dense_missing_assumed_empty";
    if (!context_.attrs().Has(name)) {
      const Tensor& flags = context_.input(context_.call().input_range(name).first);
      if (flags.dtype() == DType::kBool) return IntAt(flags, i) != 0;
    }
    const FeatureKeys keys = ReadFeatureKeys(context_, name);
    return std::find(keys.begin(), keys.end(), key) != keys.end();
  }

  Status WriteSparse(int i, const FeatureColumn& column, DType dtype) {
    THAW_ASSIGN_OR_RETURN(SparseTensor sparse, SparseFeature(column, dtype));
    context_.SetOutput(layout_.sparse_indices.first + i, std::move(sparse.indices));
    context_.SetOutput(layout_.sparse_values.first + i, std::move(sparse.values));
    context_.SetOutput(layout_.sparse_shapes.first + i, FromDims(sparse.shape, DType::kInt64));
    return OkStatus();
  }

  Status WriteRagged(int i, const FeatureColumn& column, DType dtype) {
    THAW_ASSIGN_OR_RETURN(RaggedTensor ragged, RaggedFeature(column, dtype));
    context_.SetOutput(layout_.ragged_values.first + i, std::move(ragged.values));
    THAW_RETURN_IF_ERROR(WriteSplits(layout_.ragged_splits.first + i, ragged.splits[0]));
    if (!group_.is_list) return OkStatus();
    RowSplits outer(column.steps.size() + 1);
    std::partial_sum(column.steps.begin(), column.steps.end(), outer.begin() + 1);
    return WriteSplits(layout_.ragged_outer_splits.first + i, outer);
  }

  Status WriteSplits(int output, const RowSplits& splits) {
    THAW_ASSIGN_OR_RETURN(Tensor tensor, RowSplitsToTensor(splits, context_.output_type(output)));
    context_.SetOutput(output, std::move(tensor));
    return OkStatus();
  }

  KernelContext& context_;
  const ExampleBatch& batch_;
  FeatureGroup group_;
  const GroupLayout& layout_;
  ArgRange defaults_;
};

}  // namespace

Status SetFeatureOutputs(KernelContext& context, const ExampleBatch& batch, FeatureGroup group) {
  THAW_ASSIGN_OR_RETURN(const GroupLayout layout, GroupLayout::Of(context.call(), group));
  return GroupWriter(context, batch, group, layout).WriteAll();
}

Status SetFeatureShapes(ShapeContext& context, const PartialShape& batch, FeatureGroup group) {
  THAW_ASSIGN_OR_RETURN(const GroupLayout layout, GroupLayout::Of(context.call(), group));
  const auto set_all = [&](ArgRange outputs, const PartialShape& shape) {
    for (int i = 0; i < outputs.count; ++i) context.Set(outputs.first + i, shape);
  };
  const PartialShape grid = group.is_list ? ConcatShapes(batch, {kUnknown}) : batch;
  const int64_t sparse_rank = grid.has_rank() ? grid.rank() + 1 : kUnknown;
  const int64_t split_count = batch.is_complete() ? batch.dims().num_elements() + 1 : kUnknown;
  set_all(layout.sparse_indices, {kUnknown, sparse_rank});
  set_all(layout.sparse_values, {kUnknown});
  set_all(layout.sparse_shapes, {sparse_rank});
  set_all(layout.dense_lengths, batch);
  set_all(layout.ragged_values, {kUnknown});
  set_all(layout.ragged_splits, {group.is_list ? kUnknown : split_count});
  set_all(layout.ragged_outer_splits, {split_count});
  for (int i = 0; i < layout.dense_values.count; ++i) {
    context.Set(layout.dense_values.first + i, ConcatShapes(grid, layout.dense_shapes[i]));
  }
  return OkStatus();
}

}  // namespace thaw::impl
