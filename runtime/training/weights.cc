#include "runtime/training/weights.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/mapped_tensors.h"
#include "runtime/restore_nodes.h"
#include "runtime/training/frozen_weights.h"

namespace thaw::impl {
namespace {

using NodeList = std::vector<const NodeDef*>;

// Equal for the nodes that mean one variable.
std::string VariableKey(const NodeDef& node) {
  const Attr* container = node.attrs.Find("container");
  return Cat(node.op == "VarHandleOp", container ? container->get<std::string>() : "", "/",
             SharedNameOf(node));
}

NodeDef& Editable(GraphDef& graph, const NodeDef* node) {
  return graph.nodes[node - graph.nodes.data()];
}

// Makes all of `needed` reach each variable through one node, so that it gets one gradient.
// Returns those nodes.
NodeList MergeAliases(GraphDef& graph, const NodeLookup& nodes, const NodeList& needed) {
  std::map<std::string, const NodeDef*> first;
  NodeList variables;
  for (const NodeDef* node : needed) {
    if (!IsVariableNode(*node) || !node->defect.ok()) continue;
    if (first.emplace(VariableKey(*node), node).second) variables.push_back(node);
  }
  for (const NodeDef* node : needed) {
    for (std::string& input : Editable(graph, node).inputs) {
      const NodeDef* source = input.starts_with('^') ? nullptr : nodes.Find(input);
      if (source == nullptr || !IsVariableNode(*source)) continue;
      const auto found = first.find(VariableKey(*source));
      if (found != first.end() && found->second != source) input = found->second->name;
    }
  }
  return variables;
}

void KeepTrainable(const Model& model, const NodeLookup& nodes, NodeList& variables) {
  std::erase_if(variables,
                [](const NodeDef* node) { return !kFloats.contains(node->attrs.Type("dtype")); });
  if (!model.trainable) return;
  std::set<std::string> listed;
  for (const std::string& name : *model.trainable) {
    if (const NodeDef* node = nodes.Find(name)) listed.insert(VariableKey(*node));
  }
  std::erase_if(variables,
                [&](const NodeDef* node) { return !listed.contains(VariableKey(*node)); });
}

Status KeepMatching(const std::vector<std::string>& patterns, NodeList& candidates) {
  if (patterns.empty()) return OkStatus();
  std::vector<std::string_view> names;
  for (const NodeDef* node : candidates) names.push_back(node->name);
  std::set<const NodeDef*> matched;
  for (const std::string& pattern : patterns) {
    bool is_used = false;
    for (const NodeDef* node : candidates) {
      if (fnmatch(pattern.c_str(), node->name.c_str(), 0) != 0) continue;
      matched.insert(node);
      is_used = true;
    }
    if (is_used) continue;
    constexpr size_t kMostNames = 8;
    return NotFound("the pattern '", pattern, "' matches no weight; they are ",
                    Join(std::span(names).first(std::min(names.size(), kMostNames)), ", "),
                    names.size() > kMostNames ? ", ..." : "");
  }
  std::erase_if(candidates, [&](const NodeDef* node) { return !matched.contains(node); });
  return OkStatus();
}

// Returns the constant's value.
Tensor MakeVariable(NodeDef& constant) {
  Tensor value = Unmapped(constant.attrs.GetTensor("value"));
  constant.op = "VariableV2";
  constant.attrs = {{"dtype", Attr::Of(value.dtype())},
                    {"shape", Attr::Of(PartialShape(value.shape()))}};
  return value;
}

}  // namespace

StatusOr<ChosenWeights> ChooseWeights(Model& model, const Request& loss,
                                      const std::vector<std::string>& patterns, bool unfreeze) {
  const NodeLookup nodes(model.graph.nodes);
  NodeList needed = nodes.NeededBy(loss);
  std::ranges::sort(needed);  // Into the order of the file.
  NodeList candidates = MergeAliases(model.graph, nodes, needed);
  KeepTrainable(model, nodes, candidates);
  const NodeList constants = FrozenWeights(nodes, needed);
  if (unfreeze) candidates.insert(candidates.end(), constants.begin(), constants.end());
  if (candidates.empty()) {
    return FailedPrecondition(
        "the loss depends on no trainable float variable",
        constants.empty() ? "" : "; if the graph is frozen, ask to unfreeze its constants");
  }
  THAW_RETURN_IF_ERROR(KeepMatching(patterns, candidates));

  // What is left of the saver of a frozen graph restores nothing.
  if (std::ranges::none_of(model.graph.nodes, IsVariableNode)) {
    model.saver.reset();
    model.checkpoint.clear();
  }
  ChosenWeights chosen;
  for (const NodeDef* node : candidates) {
    if (node->op == "Const")
      chosen.unfrozen[node->name] = MakeVariable(Editable(model.graph, node));
    chosen.weights.push_back({node->name, node->attrs.Type("dtype"), node->op == "VarHandleOp"});
  }
  return chosen;
}

}  // namespace thaw::impl
