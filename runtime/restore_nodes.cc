#include "runtime/restore_nodes.h"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace thaw::impl {

NodeLookup::NodeLookup(const std::vector<NodeDef>& nodes) {
  for (const NodeDef& node : nodes) nodes_.emplace(node.name, &node);
}

const NodeDef* NodeLookup::Find(std::string_view name) const {
  if (name.starts_with('^')) name.remove_prefix(1);
  const auto found = nodes_.find(name.substr(0, name.find(':')));
  return found == nodes_.end() ? nullptr : found->second;
}

const NodeDef* NodeLookup::Input(const NodeDef& node, size_t index) const {
  return index < node.inputs.size() ? Find(node.inputs[index]) : nullptr;
}

std::vector<const NodeDef*> NodeLookup::NeededBy(const Request& request) const {
  std::unordered_set<const NodeDef*> seen = {nullptr};
  const auto tensor = [](std::string_view text) {
    const TensorName name = TensorName::Parse(text);
    return std::pair(name.node, name.port.value_or(0));
  };
  std::set<std::pair<std::string_view, int>> fed;
  for (const std::string& feed : request.feeds) fed.insert(tensor(feed));
  std::vector<const NodeDef*> needed;
  const auto add = [&](const std::string& name) {
    if (fed.contains(tensor(name))) return;
    if (const NodeDef* node = Find(name); seen.insert(node).second) needed.push_back(node);
  };
  std::ranges::for_each(request.fetches, add);
  std::ranges::for_each(request.targets, add);
  for (size_t done = 0; done < needed.size();) std::ranges::for_each(needed[done++]->inputs, add);
  return needed;
}

bool IsVariableNode(const NodeDef& node) {
  return node.op == "VarHandleOp" || node.op == "VariableV2" || node.op == "Variable";
}

bool IsAssignNode(const NodeDef& node) {
  return node.op == "Assign" || node.op == "AssignVariableOp";
}

bool IsFixedTable(const NodeDef& node) {
  return node.op == "HashTable" || node.op == "HashTableV2";
}

bool IsTableNode(const NodeDef& node) {
  const std::string op = node.op.substr(0, node.op.rfind("V2"));
  return op == "HashTable" || op == "MutableHashTable" || op == "MutableHashTableOfTensors";
}

std::string_view SharedNameOf(const NodeDef& node) {
  const Attr* attr = node.attrs.Find("shared_name");
  const bool is_string = attr != nullptr && !attr->is_list() && attr->kind() == AttrKind::kString;
  return is_string && !attr->get<std::string>().empty() ? attr->get<std::string>() : node.name;
}

StatusOr<std::vector<std::shared_ptr<Variable>>> VariablesOf(
    Session& session, const std::vector<const NodeDef*>& nodes) {
  std::vector<std::shared_ptr<Variable>> variables;
  if (nodes.empty()) return variables;
  Request request;
  for (const NodeDef* node : nodes) {
    request.fetches.push_back(node->name + (node->op == "VarHandleOp" ? ":0" : ":ref"));
  }
  THAW_ASSIGN_OR_RETURN(const std::vector<Tensor> handles, session.Run(request));
  for (const Tensor& handle : handles) {
    if (ObjectOf<Variable>(handle) == nullptr) return Internal(handle, " is not a variable");
    variables.push_back(std::static_pointer_cast<Variable>(handle.scalar<ObjectPtr>()));
  }
  return variables;
}

Status RunWithAssets(Session& session, std::vector<std::string> targets, std::vector<Asset> feeds) {
  if (targets.empty()) return OkStatus();
  const Model& model = session.model();
  if (!model.assets.empty()) {
    const NodeLookup nodes(model.graph.nodes);
    std::unordered_set<const NodeDef*> seen = {nullptr};  // Tools prune nodes but leave the list.
    for (const Asset& asset : model.assets) {
      if (seen.insert(nodes.Find(asset.tensor)).second) feeds.push_back(asset);
    }
  }
  Request request{.targets = std::move(targets)};
  std::vector<Tensor> paths;
  for (const Asset& feed : feeds) {
    request.feeds.push_back(feed.tensor);
    paths.push_back(Tensor::Scalar(feed.path));
  }
  return session.Run(request, paths).status();
}

}  // namespace thaw::impl
