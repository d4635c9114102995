// Sets of nodes that go to one device.
#ifndef THAW_GRAPH_PLACEMENT_GROUPS_H_
#define THAW_GRAPH_PLACEMENT_GROUPS_H_

#include <vector>

#include "graph/placer.h"

namespace thaw::impl {

// A union-find over node ids.
class NodeGroups {
 public:
  explicit NodeGroups(int id_limit);

  // The id of one member, the same for all.
  int Of(const Node& node);
  // Returns what `Of` now gives for both.
  int Join(const Node& a, const Node& b);

 private:
  std::vector<int> parents_;  // For a root, minus the size of its group.
};

struct NodeTie {
  const Node* a;
  const Node* b;
  Tie tie;
  bool is_kept = true;
};

// Ties the users of each variable, table, array, list and private input to its maker.
std::vector<NodeTie> FindStateTies(const Graph& graph, bool ties_variants);

// Ties each follower to its leader, or to the first follower where that is not in the graph.
std::vector<NodeTie> FindColocations(const Graph& graph);

// The object of a handle that was folded into a constant, or null.
const Object* ConstantObject(const Node& node);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PLACEMENT_GROUPS_H_
