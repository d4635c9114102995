#include "graph/passes/freeze_variables.h"

#include <map>
#include <mutex>
#include <optional>

namespace thaw::impl {
namespace {

// Nothing where a writer's variable is only known at run time, so that any may be written.
std::optional<std::set<const Variable*>> WrittenVariables(const Graph& graph) {
  std::set<const Variable*> written;
  for (const Node* node : graph.nodes()) {
    if (!node->Is(kWritesState)) continue;
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      if (node->call.input_types[i] != DType::kResource && !node->call.input_arg(i).is_ref)
        continue;
      const Tensor* handle = node->inputs[i].constant();
      if (handle == nullptr) return std::nullopt;
      written.insert(ObjectOf<Variable>(*handle));
    }
  }
  return written;
}

}  // namespace

std::vector<FrozenVariable> FreezeVariables(Graph& graph, SessionState& state,
                                            const std::set<const Variable*>& excluded) {
  const std::optional<std::set<const Variable*>> written = WrittenVariables(graph);
  if (!written) return {};
  std::vector<FrozenVariable> frozen;
  std::map<const Variable*, Value> constants;
  const std::unique_lock lock(state.state_mutex());
  for (Node* node : std::vector(graph.nodes())) {
    const Tensor* handle = node->Is(kReadsVariable) ? node->inputs[0].constant() : nullptr;
    Variable* variable = handle != nullptr ? ObjectOf<Variable>(*handle) : nullptr;
    if (variable == nullptr || written->contains(variable) || excluded.contains(variable) ||
        variable->dtype() != node->output().dtype() || variable->device() != nullptr) {
      continue;
    }
    const auto [entry, is_new] = constants.try_emplace(variable);
    // One without a value is listed too, so that the graph is compiled again once it has one.
    if (is_new) frozen.push_back({variable, variable->version()});
    if (!variable->is_initialized()) continue;
    if (is_new) entry->second = graph.AddConstant(variable->name(), variable->Freeze());
    graph.Bypass(*node, {entry->second});
  }
  return frozen;
}

}  // namespace thaw::impl
