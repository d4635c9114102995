#include "core/convert.h"
#include "runtime/diagnosis/rewrites.h"

namespace thaw::impl {
namespace {

std::optional<Patch> SwapOp(const PatchSite& site, std::string_view op, Attrs attrs) {
  PatchBuilder builder(site, site.node.node->call);
  return builder.Finish(builder.AddMain(op, std::move(attrs), builder.inputs()),
                        Cat("replaces ", site.node.op(), " by ", op));
}

// The data with one axis in place of those that the partitions have, whatever their rank.
std::string RowsOfData(PatchBuilder& builder, DType dtype, const std::string& flat_partitions,
                       const std::string& to_the_end, const std::string& axis) {
  const Attrs ints = TypeAttr(DType::kInt32);
  const std::string& data = builder.inputs()[0];
  const std::string shape = builder.Add("partitions_shape", "Shape", ints, {builder.inputs()[1]});
  const std::string row_shape = builder.Add(
      "row_shape", "Slice", {{"T", Attr::Of(DType::kInt32)}, {"Index", Attr::Of(DType::kInt32)}},
      {builder.Add("data_shape", "Shape", TypeAttr(dtype), {data}),
       builder.Add("partitions_rank", "Shape", ints, {shape}), to_the_end});
  const std::string rows_shape =
      builder.Add("rows_shape", "ConcatV2", {{"T", Attr::Of(DType::kInt32)}, {"N", Attr::Int(2)}},
                  {builder.Add("count", "Shape", ints, {flat_partitions}), row_shape, axis});
  return builder.Add("rows", "Reshape", TypeAttr(dtype), {data, rows_shape});
}

std::optional<Patch> PartitionByGathering(const PatchSite& site) {
  constexpr int kMostPartitions = 4096;  // Each takes five nodes.
  const Node& node = *site.node.node;
  if (node.num_outputs() > kMostPartitions) return std::nullopt;
  const DType dtype = node.call.input_types[0];
  PatchBuilder builder(site, node.call);
  const std::string flat = builder.AddInts("flat", FromDims({-1}, DType::kInt32));
  const std::string axis = builder.AddInts("axis", Tensor::Scalar<int32_t>(0));
  std::string rows = builder.inputs()[0];
  std::string partitions = builder.inputs()[1];
  // Another call of a function may bring another rank.
  if (site.graph.facts().Of(node.inputs[1]).shape.rank() != 1 || node.site != nullptr) {
    partitions = builder.Add("partitions", "Reshape", TypeAttr(DType::kInt32), {partitions, flat});
    rows = RowsOfData(builder, dtype, partitions, flat, axis);
  }
  PatchBuilder::Tensors outputs;
  for (int32_t i = 0; i < node.num_outputs(); ++i) {
    const std::string mask =
        builder.Add(Cat("is_", i), "Equal", TypeAttr(DType::kInt32),
                    {partitions, builder.AddInts(Cat("number_", i), Tensor::Scalar(i))});
    const std::string positions =
        builder.Add(Cat("positions_", i), "Reshape", TypeAttr(DType::kInt64),
                    {builder.Add(Cat("where_", i), "Where", {}, {mask}), flat});
    outputs.push_back(builder.Add(Cat("part_", i), "GatherV2",
                                  {{"Tparams", Attr::Of(dtype)},
                                   {"Tindices", Attr::Of(DType::kInt64)},
                                   {"Taxis", Attr::Of(DType::kInt32)}},
                                  {rows, positions, axis}));
  }
  std::optional<Patch> patch =
      builder.Finish(outputs, "builds DynamicPartition from Where and GatherV2");
  if (patch) patch->warning = "a partition number out of range is now skipped, not refused";
  return patch;
}

}  // namespace

std::optional<Patch> SpellWithOtherOps(const PatchSite& site) {
  if (!site.node.is_bound()) return std::nullopt;
  if (site.node.op() == "DynamicPartition") return PartitionByGathering(site);
  if (site.node.op() == "AddV2") return SwapOp(site, "Add", site.node.definition->attrs);
  return std::nullopt;
}

std::optional<Patch> DropReference(const PatchSite& site) {
  const std::string& op = site.node.op();
  const char* plain = op == "RefSwitch"   ? "Switch"
                      : op == "AssignAdd" ? "Add"
                      : op == "AssignSub" ? "Sub"
                                          : nullptr;
  if (plain == nullptr || !site.node.is_bound()) return std::nullopt;
  std::optional<Patch> patch = SwapOp(site, plain, TypeAttr(site.node.attrs.Type("T")));
  if (patch && op != "RefSwitch") patch->warning = "the frozen value is not updated";
  return patch;
}

}  // namespace thaw::impl
