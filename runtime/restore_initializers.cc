// Runs the initialisers that a graph brings along.
#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "runtime/restore.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

// By the shared name of the variable or table.
using Initializers = std::map<std::string_view, const NodeDef*>;

// Those that a node such as "init" or "scope/init_1" groups.
std::unordered_set<const NodeDef*> GroupedByInit(const GraphDef& graph, const NodeLookup& nodes) {
  std::unordered_set<const NodeDef*> members;
  for (const NodeDef& node : graph.nodes) {
    if (node.op != "NoOp" || Cat("/", node.name).find("/init") == std::string::npos) continue;
    for (const std::string& input : node.inputs) members.insert(nodes.Find(input));
  }
  return members;
}

bool FillsTable(const Model& model, const NodeDef& node, const NodeDef& table) {
  if (node.name == Cat(table.name, kTableInitializerSuffix)) return true;
  return IsFixedTable(table) && model.init_ops.empty() &&
         (node.op.starts_with("InitializeTable") || node.op.starts_with("LookupTableImport"));
}

// A graph assigns to a variable for many reasons, and only names tell which is the first.
Initializers FindInitializers(const Model& model, const NodeLookup& nodes) {
  const std::unordered_set<const NodeDef*> grouped = GroupedByInit(model.graph, nodes);
  Initializers found;
  for (const NodeDef& node : model.graph.nodes) {
    const NodeDef* target = nodes.Input(node, 0);
    if (target == nullptr || !target->defect.ok()) continue;
    if (IsVariableNode(*target) && IsAssignNode(node)) {
      if (node.name == target->name + "/Assign") found[SharedNameOf(*target)] = &node;
      if (grouped.contains(&node)) found.emplace(SharedNameOf(*target), &node);
    } else if (IsTableNode(*target) && FillsTable(model, node, *target)) {
      found.emplace(SharedNameOf(*target), &node);
    }
  }
  return found;
}

Status DropInitialized(Session& session, const NodeLookup& nodes, Initializers& initializers) {
  std::vector<const NodeDef*> targets;
  for (const auto& [name, initializer] : initializers) {
    if (IsAssignNode(*initializer)) targets.push_back(nodes.Input(*initializer, 0));
  }
  THAW_ASSIGN_OR_RETURN(const auto variables, VariablesOf(session, targets));
  const auto turn = session.TakeTurn();
  const std::shared_lock lock(session.state().state_mutex());
  for (size_t i = 0; i < targets.size(); ++i) {
    if (variables[i]->is_initialized()) initializers.erase(SharedNameOf(*targets[i]));
  }
  return OkStatus();
}

// Sorts initialisers into rounds, each of which reads only what earlier ones have set.
class InitializerRounds {
 public:
  InitializerRounds(const NodeLookup& nodes, const Initializers& initializers)
      : nodes_(nodes), initializers_(initializers) {}

  // Adds the initialisers that `root` needs, or is.
  void Add(const NodeDef* root) {
    std::vector<std::pair<const NodeDef*, bool>> stack = {{root, false}};
    while (!stack.empty()) {
      const auto [node, has_visited_sources] = stack.back();
      stack.pop_back();
      if (has_visited_sources) {
        Finish(*node);
      } else if (facts_.try_emplace(node).second) {
        stack.emplace_back(node, true);
        for (const NodeDef* source : Sources(*node)) stack.emplace_back(source, false);
      }
    }
  }

  const std::map<int, std::vector<std::string>>& rounds() const { return rounds_; }

 private:
  struct Facts {
    int rounds_before = 0;
    bool needs_feed = false;
  };

  const NodeDef* InitializerOf(const NodeDef* node) const {
    if (node == nullptr || !(IsVariableNode(*node) || IsTableNode(*node))) return nullptr;
    const auto found = initializers_.find(SharedNameOf(*node));
    return found == initializers_.end() ? nullptr : found->second;
  }
  bool IsInitializer(const NodeDef& node) const {
    return InitializerOf(nodes_.Input(node, 0)) == &node;
  }

  // Here a variable depends on its initialiser, not the other way round.
  std::vector<const NodeDef*> Sources(const NodeDef& node) const {
    std::vector<const NodeDef*> sources = {InitializerOf(&node)};
    for (size_t i = IsInitializer(node) ? 1 : 0; i < node.inputs.size(); ++i) {
      sources.push_back(nodes_.Input(node, i));
    }
    std::erase(sources, nullptr);
    return sources;
  }

  // One that needs a feed is for the caller to run.
  void Finish(const NodeDef& node) {
    Facts facts{.needs_feed = node.op == "Placeholder" || node.op == "PlaceholderV2"};
    for (const NodeDef* source : Sources(node)) {
      facts.rounds_before = std::max(facts.rounds_before, facts_[source].rounds_before);
      facts.needs_feed |= facts_[source].needs_feed;
    }
    if (IsInitializer(node) && !facts.needs_feed)
      rounds_[facts.rounds_before++].push_back(node.name);
    facts_[&node] = facts;
  }

  const NodeLookup& nodes_;
  const Initializers& initializers_;
  std::unordered_map<const NodeDef*, Facts> facts_;
  std::map<int, std::vector<std::string>> rounds_;
};

Status Initialize(Session& session, const Request* request) {
  const NodeLookup nodes(session.model().graph.nodes);
  Initializers initializers = FindInitializers(session.model(), nodes);
  THAW_RETURN_IF_ERROR(DropInitialized(session, nodes, initializers));
  if (initializers.empty()) return OkStatus();
  InitializerRounds order(nodes, initializers);
  if (request == nullptr) {
    for (const auto& [name, initializer] : initializers) order.Add(initializer);
  } else {
    for (const NodeDef* node : nodes.NeededBy(*request)) {
      if (IsVariableNode(*node) || IsTableNode(*node)) order.Add(node);
    }
  }
  for (const auto& [round, targets] : order.rounds()) {
    const Status status = RunWithAssets(session, targets);
    if (!status.ok()) return WithContext(status, "while running the graph's initializers");
  }
  return OkStatus();
}

}  // namespace

Status RunInitializers(Session& session) {
  return Catching([&] { return Initialize(session, nullptr); });
}

Status RunInitializers(Session& session, const Request& request) {
  return Catching([&] { return Initialize(session, &request); });
}

}  // namespace thaw::impl
