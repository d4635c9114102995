#ifndef THAW_GRAPH_PASSES_FLOOD_H_
#define THAW_GRAPH_PASSES_FLOOD_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "graph/graph.h"

namespace thaw::impl {

// By id, the `pending` nodes, and those that `add_neighbours(node, pending)` adds for each in turn.
std::vector<bool> Flood(const Graph& graph, std::vector<Node*> pending,
                        absl::FunctionRef<void(const Node&, std::vector<Node*>&)> add_neighbours);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_FLOOD_H_
