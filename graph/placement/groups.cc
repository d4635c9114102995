#include "graph/placement/groups.h"

#include <optional>
#include <unordered_map>
#include <utility>

#include "graph/placement/survey.h"

namespace thaw::impl {
namespace {

// What the op itself says of an input. Old graphs give their handles the dtype of what is behind
// them, or call them strings.
std::optional<Tie> TieOfInput(const Node& node, int input) {
  const DType dtype = node.inputs[input].dtype();
  if (dtype == DType::kResource) return Tie::kResource;
  if (dtype == DType::kVariant) return Tie::kVariant;
  if (dtype == DType::kRef) return Tie::kReference;
  const bool touches_state = node.Is(kReadsState) || node.Is(kWritesState);
  if (!touches_state && dtype != DType::kString && node.call.op->private_input.empty()) return {};
  const ArgSchema& arg = node.call.input_arg(input);
  if (arg.name == node.call.op->private_input) return Tie::kPrivateInput;
  if (arg.is_ref && touches_state) return Tie::kReference;
  if (dtype == DType::kString && arg.name.ends_with("handle")) return Tie::kResource;
  return {};
}

class StateTieFinder {
 public:
  StateTieFinder(const Graph& graph, bool ties_variants) : seen_(graph.id_limit()) {
    std::unordered_map<const Object*, const Node*> first_handles;
    for (const Node* node : graph.nodes()) {
      if (const Object* object = ConstantObject(*node)) {
        const auto [first, is_new] = first_handles.try_emplace(object, node);
        if (!is_new) ties_.push_back({first->second, node, Tie::kResource});
      }
      if (IsBundle(*node)) {
        std::vector<Value> origins;
        for (const Value& input : node->inputs) origins.push_back(OriginOf(input));
        bundles_[node] = std::move(origins);
        continue;
      }
      if (node->Is(kHandledByExecutor) && !node->Is("_Deref")) continue;
      for (int i = 0; i < std::ssize(node->inputs); ++i) {
        const std::optional<Tie> tie = TieOfInput(*node, i);
        if (tie && (ties_variants || tie != Tie::kVariant)) pending_.push_back({node, i, *tie});
      }
    }
  }

  // Follows each handle back through control flow, to the nodes that made it.
  std::vector<NodeTie> Find() && {
    while (!pending_.empty()) {
      const Edge edge = pending_.back();
      pending_.pop_back();
      const Value origin = OriginOf(edge.reader->inputs[edge.input]);
      ties_.push_back({origin.node, edge.reader, edge.tie});
      if (seen_[origin.node->id]) continue;
      seen_[origin.node->id] = true;
      const ArgRange passed = InputsPassedTo(origin);
      for (int i = 0; i < passed.count; ++i) {
        pending_.push_back({origin.node, passed.first + i, edge.tie});
      }
    }
    return std::move(ties_);
  }

 private:
  struct Edge {
    const Node* reader;
    int input;
    Tie tie;
  };

  // The handles that pass side by side through an IdentityN have nothing to do with each other.
  static bool IsBundle(const Node& node) {
    return node.inputs.size() > 1 && (node.Is(kForwards) || node.Is("_DeclaredGradient"));
  }

  Value OriginOf(const Value& value) const {
    const auto bundle = bundles_.find(value.node);
    return bundle == bundles_.end() ? value : bundle->second[value.port];
  }

  std::unordered_map<const Node*, std::vector<Value>> bundles_;
  std::vector<Edge> pending_;
  std::vector<bool> seen_;
  std::vector<NodeTie> ties_;
};

}  // namespace

NodeGroups::NodeGroups(int id_limit) : parents_(id_limit, -1) {}

int NodeGroups::Of(const Node& node) {
  int root = node.id;
  while (parents_[root] >= 0) root = parents_[root];
  for (int id = node.id; id != root;) id = std::exchange(parents_[id], root);
  return root;
}

int NodeGroups::Join(const Node& a, const Node& b) {
  int larger = Of(a);
  int smaller = Of(b);
  if (larger == smaller) return larger;
  if (parents_[smaller] < parents_[larger]) std::swap(larger, smaller);
  parents_[larger] += std::exchange(parents_[smaller], larger);
  return larger;
}

std::vector<NodeTie> FindStateTies(const Graph& graph, bool ties_variants) {
  return StateTieFinder(graph, ties_variants).Find();
}

std::vector<NodeTie> FindColocations(const Graph& graph) {
  std::unordered_map<std::string, const Node*> leaders;
  std::vector<std::pair<const Node*, const Node**>> wishes;
  for (const Node* node : graph.nodes()) {
    for (const std::string_view name : ColocationLeaders(node->attrs())) {
      const CallSite* site = node->site.get();
      const std::string scope = site ? Cat(site->caller, "/", site->function, "/") : "";
      wishes.emplace_back(node, &leaders[Cat(scope, name)]);
    }
  }
  if (wishes.empty()) return {};
  // The plumbing that passes add around a node has that node's name, and comes after it.
  for (const Node* node : graph.nodes()) {
    const auto found = leaders.find(node->name());
    if (found != leaders.end() && found->second == nullptr) found->second = node;
  }
  std::vector<NodeTie> ties;
  for (const auto& [follower, leader] : wishes) {
    if (*leader == nullptr) *leader = follower;
    if (*leader != follower) ties.push_back({*leader, follower, Tie::kColocation});
  }
  return ties;
}

const Object* ConstantObject(const Node& node) {
  if (!node.Is("Const") || !kHandles.contains(node.call.output_types[0])) return nullptr;
  return ObjectOf<Object>(node.attrs().GetTensor("value"));
}

}  // namespace thaw::impl
