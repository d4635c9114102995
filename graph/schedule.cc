#include "graph/schedule.h"

#include <functional>
#include <map>
#include <queue>
#include <utility>

#include "graph/guard.h"

namespace thaw::impl {
namespace {

// Of the nodes that are ready, those of the lowest stage run first.
enum class Stage : uint8_t { kOrdinary, kChangesList, kWritesState };

Stage StageOf(const Node& node) {
  if (node.Is(kWritesState)) return Stage::kWritesState;
  const bool changes_list = !node.Is(kHandledByExecutor) && !node.inputs.empty() &&
                            node.inputs[0].dtype() == DType::kVariant && node.num_outputs() > 0 &&
                            node.call.output_types[0] == DType::kVariant;
  return changes_list ? Stage::kChangesList : Stage::kOrdinary;
}

class Scheduler {
 public:
  explicit Scheduler(const Graph& graph) : unit_of_node_(graph.id_limit()) {
    for (Node* node : graph.nodes()) AddNode(*node);
    for (const Node* node : graph.nodes()) {
      const size_t forward_inputs = node->Is("_Carry") ? 1 : node->inputs.size();
      for (size_t i = 0; i < forward_inputs; ++i) AddEdge(*node->inputs[i].node, *node);
      for (const Node* control : node->controls) AddEdge(*control, *node);
      for (const Condition& condition : node->guard) AddEdge(*condition.selector, *node);
    }
  }

  StatusOr<std::vector<ScheduleItem>> Order(const Loop* loop) {
    using Rank = std::pair<Stage, int>;
    std::priority_queue<Rank, std::vector<Rank>, std::greater<>> ready;
    const std::vector<int>& members = members_[loop];
    for (int index : members) {
      if (units_[index].waiting_for == 0) ready.emplace(units_[index].stage, index);
    }
    std::vector<ScheduleItem> items;
    while (!ready.empty()) {
      const Unit& unit = units_[ready.top().second];
      ready.pop();
      items.push_back({unit.node, unit.loop});
      if (unit.loop != nullptr) {
        THAW_ASSIGN_OR_RETURN(items.back().body, Order(unit.loop));
      }
      for (int next : unit.followers) {
        if (--units_[next].waiting_for == 0) ready.emplace(units_[next].stage, next);
      }
    }
    for (int index : members) {
      const Unit& unit = units_[index];
      THAW_REQUIRE(unit.waiting_for == 0 || unit.loop == nullptr, "loop '", unit.loop->name,
                   "' depends on its own result");
    }
    return items;
  }

 private:
  // A node, or a loop as its parent sees it. Its index is its place in the graph's order.
  struct Unit {
    Node* node = nullptr;
    const Loop* loop = nullptr;
    Stage stage = Stage::kOrdinary;
    int waiting_for = 0;
    std::vector<int> followers;
  };

  int AddUnit(Unit unit, const Loop* parent) {
    members_[parent].push_back(static_cast<int>(units_.size()));
    units_.push_back(std::move(unit));
    return members_[parent].back();
  }

  void AddNode(Node& node) {
    const Stage stage = StageOf(node);
    unit_of_node_[node.id] = AddUnit({.node = &node, .stage = stage}, node.loop);
    for (const Loop* loop = node.loop; loop != nullptr; loop = loop->parent) {
      const auto [entry, is_new] = unit_of_loop_.try_emplace(loop);
      if (is_new) entry->second = AddUnit({.loop = loop}, loop->parent);
      if (stage == Stage::kWritesState) units_[entry->second].stage = stage;
    }
  }

  int UnitWithin(const Loop* level, const Node& node) {
    if (node.loop == level) return unit_of_node_[node.id];
    const Loop* loop = node.loop;
    while (loop->parent != level) loop = loop->parent;
    return unit_of_loop_[loop];
  }

  void AddEdge(const Node& from, const Node& to) {
    const Loop* level = CommonLoop(from.loop, to.loop);
    const int follower = UnitWithin(level, to);
    units_[UnitWithin(level, from)].followers.push_back(follower);
    ++units_[follower].waiting_for;
  }

  std::vector<Unit> units_;
  std::vector<int> unit_of_node_;
  std::map<const Loop*, int> unit_of_loop_;
  std::map<const Loop*, std::vector<int>> members_;
};

}  // namespace

StatusOr<std::vector<ScheduleItem>> Schedule(const Graph& graph) {
  return Scheduler(graph).Order(nullptr);
}

}  // namespace thaw::impl
