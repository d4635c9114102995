#include "graph/node_index.h"

namespace thaw::impl {

NodeIndex::NodeIndex(const std::vector<NodeDef>& nodes) {
  by_name_.reserve(nodes.size());
  for (const NodeDef& node : nodes) {
    const auto [entry, is_new] = by_name_.emplace(node.name, &node);
    if (!is_new) entry->second = nullptr;
  }
}

StatusOr<const NodeDef*> NodeIndex::Find(std::string_view name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) {
    THAW_REQUIRE(found->second != nullptr, "several nodes are named '", name, "'.");
    return found->second;
  }
  std::vector<std::string_view> names;
  names.reserve(by_name_.size());
  for (const auto& entry : by_name_) names.push_back(entry.first);
  return NotFound("there is no node named '", name, "'.", DidYouMean(name, names));
}

const NodeDef* NodeIndex::FindOrNull(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

}  // namespace thaw::impl
