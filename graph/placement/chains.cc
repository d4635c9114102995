#include "graph/placement/chains.h"

#include <algorithm>
#include <unordered_map>

namespace thaw::impl {
namespace {

// Both keep the time linear, however many problems there are.
constexpr size_t kLongestChain = 100;
constexpr int kMostSearches = 20;

using TiesByNode = std::unordered_map<const Node*, std::vector<const NodeTie*>>;

// A breadth-first search from several nodes at once.
class TieSearch {
 public:
  TieSearch(const TiesByNode& ties, std::span<const Node* const> origins, bool only_kept) {
    std::vector<const Node*> queue(origins.begin(), origins.end());
    for (const Node* origin : origins) ways_[origin] = {origin};
    for (size_t next = 0; next < queue.size(); ++next) {
      const Node* node = queue[next];
      const auto found = ties.find(node);
      if (found == ties.end()) continue;
      for (const NodeTie* tie : found->second) {
        const Node* other = tie->a == node ? tie->b : tie->a;
        if ((only_kept && !tie->is_kept) || ways_.contains(other)) continue;
        ways_[other] = Way{ways_[node].origin, node, tie->tie};
        queue.push_back(other);
      }
    }
  }

  void Trace(PlacementProblem& problem) const {
    problem.origin = ways_.at(problem.node).origin;
    const Node* node = problem.node;
    while (node != problem.origin && problem.chain.size() < kLongestChain) {
      const Way& way = ways_.at(node);
      problem.chain.push_back({way.tie, node});
      node = way.previous;
    }
    problem.is_chain_cut = node != problem.origin;
    std::ranges::reverse(problem.chain);
  }

 private:
  struct Way {
    const Node* origin = nullptr;
    const Node* previous = nullptr;
    Tie tie = Tie::kResource;
  };

  std::unordered_map<const Node*, Way> ways_;
};

}  // namespace

void AddChains(std::span<const NodeTie> ties, std::span<const Node* const> pinned,
               std::vector<PlacementProblem>& problems) {
  if (problems.empty()) return;
  TiesByNode by_node;
  for (const NodeTie& tie : ties) {
    by_node[tie.a].push_back(&tie);
    by_node[tie.b].push_back(&tie);
  }
  const TieSearch from_pins(by_node, pinned, /*only_kept=*/true);
  int searches = 0;
  for (PlacementProblem& problem : problems) {
    if (problem.kind == PlacementProblem::Kind::kNoKernelAtPin) {
      from_pins.Trace(problem);
    } else if (problem.origin != problem.node && ++searches <= kMostSearches) {
      TieSearch(by_node, {&problem.origin, 1}, /*only_kept=*/false).Trace(problem);
    } else {
      problem.is_chain_cut = problem.origin != problem.node;
    }
    const Node& origin = *problem.origin;
    problem.pin = origin.pin.empty() ? std::string(LeaderOf(origin).pin) : origin.pin;
  }
}

}  // namespace thaw::impl
