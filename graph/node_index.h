// Finds the nodes of a graph or a function by name.
#ifndef THAW_GRAPH_NODE_INDEX_H_
#define THAW_GRAPH_NODE_INDEX_H_

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/model.h"

namespace thaw::impl {

// `nodes` must outlive it, unchanged.
class NodeIndex {
 public:
  explicit NodeIndex(const std::vector<NodeDef>& nodes);

  // NOT_FOUND, with the names that are near; or an error where two nodes have the name.
  StatusOr<const NodeDef*> Find(std::string_view name) const;
  const NodeDef* FindOrNull(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, const NodeDef*> by_name_;  // Null for a repeated name.
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_NODE_INDEX_H_
