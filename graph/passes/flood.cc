#include "graph/passes/flood.h"

namespace thaw::impl {

std::vector<bool> Flood(const Graph& graph, std::vector<Node*> pending,
                        absl::FunctionRef<void(const Node&, std::vector<Node*>&)> add_neighbours) {
  std::vector<bool> is_reached(graph.id_limit());
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (is_reached[node.id]) continue;
    is_reached[node.id] = true;
    add_neighbours(node, pending);
  }
  return is_reached;
}

}  // namespace thaw::impl
