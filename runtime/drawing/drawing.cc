#include "runtime/drawing/drawing.h"

namespace thaw::impl {

int Drawing::Find(const std::string& name) const {
  const auto found = by_name.find(name);
  return found == by_name.end() ? -1 : found->second;
}

std::vector<int> Drawing::NodesOf(const Finding& finding) const {
  std::vector<int> indexes;
  for (const NodePlace& place : finding.nodes) {
    if (const int index = Find(place.inlined_name); index >= 0) indexes.push_back(index);
  }
  return indexes;
}

}  // namespace thaw::impl
