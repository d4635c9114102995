#include "runtime/export/weights.h"

#include <algorithm>

#include "runtime/conversion/inventory.h"
#include "runtime/export/node_names.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

bool IsFloatConstant(const NodeDef& node) {
  const Attr* value = node.op == "Const" ? node.attrs.Find("value") : nullptr;
  return value != nullptr && kFloats.contains(value->get<Tensor>().dtype());
}

}  // namespace

StatusOr<ExportedWeights> ExportedWeights::Match(const Checkpoint& checkpoint,
                                                 const Session& session,
                                                 const std::vector<GraphVariable>& variables) {
  const SaverLayout saver = ReadSaverLayout(session.model(), session.registry());
  THAW_ASSIGN_OR_RETURN(const auto matches, MatchVariables(variables, saver, checkpoint));
  std::multimap<const Variable*, std::string> keys;
  for (const RestoreMatch& match : matches) keys.emplace(match.variable, match.key);
  std::map<const NodeDef*, const Variable*> variable_of;
  for (const GraphVariable& each : variables) variable_of[each.node] = each.variable.get();
  for (const SaverLayout::Binding& binding : saver.bindings) {  // A variable may have two keys.
    keys.emplace(variable_of[binding.variable], binding.key);
  }

  ExportedWeights weights;
  weights.checkpoint_ = &checkpoint;
  for (const GraphVariable& each : variables) {
    const auto [first, last] = keys.equal_range(each.variable.get());
    for (auto key = first; key != last; ++key) {
      weights.nodes_by_key_.emplace(key->second, each.node->name);
    }
  }
  if (saver.does_more) weights.saver_keys_ = saver.keys;
  return weights;
}

StatusOr<int> ExportedWeights::ReplaceConstants(GraphDef& graph) const {
  int count = 0;
  for (NodeDef& node : graph.nodes) {
    if (!IsFloatConstant(node) || checkpoint_->Find(node.name) == nullptr ||
        nodes_by_key_.contains(node.name)) {
      continue;
    }
    const Tensor& old = node.attrs.GetTensor("value");
    THAW_ASSIGN_OR_RETURN(const Tensor value, checkpoint_->Read(node.name));
    THAW_REQUIRE(value.dtype() == old.dtype() && value.shape() == old.shape(), "'", node.name,
                 "' is ", old, " in the graph, but ", value, " in the checkpoint");
    node.attrs = ConstAttrs(value);
    ++count;
  }
  return count;
}

bool ExportedWeights::IsUsed(const std::string& key, const NodeLookup& nodes) const {
  const auto [first, last] = nodes_by_key_.equal_range(key);
  if (first != last) {
    return std::any_of(first, last, [&](const auto& each) { return nodes.Find(each.second); });
  }
  const NodeDef* namesake = nodes.Find(key);
  return saver_keys_.contains(key) || (namesake != nullptr && IsFloatConstant(*namesake));
}

std::vector<std::string> ExportedWeights::UnusedBy(const GraphDef& graph) const {
  const NodeLookup nodes(graph.nodes);
  Inventory stored = InventoryOfCheckpoint(*checkpoint_, {});
  for (InventoryItem& item : stored.items) {  // Some savers name a variable by its tensor.
    if (item.name.ends_with(":0")) item.name.resize(item.name.size() - 2);
  }
  FindSlots(stored);
  std::vector<std::string> unused;
  for (const InventoryItem& item : stored.items) {
    const bool is_weight = kFloats.contains(item.dtype) && item.shape.rank() > 0;
    if (is_weight && !IsTrainingState(item) && !IsUsed(item.key, nodes))
      unused.push_back(item.name);
  }
  return unused;
}

}  // namespace thaw::impl
