#include "runtime/export/weights.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "runtime/export/node_names.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

bool IsConstantOf(const NodeDef& node, DTypeSet dtypes) {
  const Attr* value = node.op == "Const" ? node.attrs.Find("value") : nullptr;
  return value != nullptr && dtypes.contains(value->get<Tensor>().dtype());
}

void AddStringConstants(const std::vector<NodeDef>& nodes, std::set<std::string>& strings) {
  for (const NodeDef& node : nodes) {
    if (!IsConstantOf(node, DType::kString)) continue;
    const auto values = node.attrs.GetTensor("value").values<std::string>();
    strings.insert(values.begin(), values.end());
  }
}

// Optimisers, averages and metrics name their variables after themselves.
bool IsNamedAsTrainingState(const std::string& name) {
  static const std::set<std::string> words = {
      "adadelta", "adagrad", "adam",     "adamax", "adamw",     "exponentialmovingaverage",
      "ftrl",     "metrics", "momentum", "nadam",  "optimizer", "rmsprop",
      "sgd",      "thaw",    "training"};
  const std::vector<std::string> parts =
      absl::StrSplit(absl::AsciiStrToLower(name), absl::ByAnyChar("/_."));
  return std::ranges::any_of(parts, [](const std::string& part) { return words.contains(part); });
}

// A slot of any other optimiser is named after its variable: "w/slot".
bool IsNamedAsSlot(const std::string& key, const Checkpoint& checkpoint) {
  for (size_t slash = key.find('/'); slash != std::string::npos; slash = key.find('/', slash + 1)) {
    if (checkpoint.Find(std::string_view(key).substr(0, slash)) != nullptr) return true;
  }
  return false;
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
  if (saver.does_more) {
    const GraphDef& graph = session.model().graph;
    AddStringConstants(graph.nodes, weights.saver_keys_);
    for (const auto& [name, function] : graph.functions) {
      AddStringConstants(function.nodes, weights.saver_keys_);
    }
  }
  return weights;
}

StatusOr<int> ExportedWeights::ReplaceConstants(GraphDef& graph) const {
  int count = 0;
  for (NodeDef& node : graph.nodes) {
    if (!IsConstantOf(node, kFloats) || checkpoint_->Find(node.name) == nullptr ||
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

std::vector<std::string> ExportedWeights::UnusedBy(const GraphDef& graph) const {
  const NodeLookup nodes(graph.nodes);
  const auto is_excused = [&](const auto& binding) {
    return nodes.Find(binding.second) != nullptr || IsNamedAsTrainingState(binding.second);
  };
  std::vector<std::string> unused;
  for (const auto& [key, entry] : checkpoint_->entries()) {
    if (!kFloats.contains(entry.dtype) || entry.shape.num_elements() <= 1) continue;
    if (IsNamedAsTrainingState(key) || IsNamedAsSlot(key, *checkpoint_)) continue;
    const auto [first, last] = nodes_by_key_.equal_range(key);
    const NodeDef* namesake = nodes.Find(key);
    const bool is_used = first != last ? std::any_of(first, last, is_excused)
                                       : saver_keys_.contains(key) ||
                                             (namesake != nullptr && namesake->op == "Const");
    if (!is_used) unused.push_back(key);
  }
  return unused;
}

}  // namespace thaw::impl
