#ifndef THAW_GRAPH_PLACEMENT_CHAINS_H_
#define THAW_GRAPH_PLACEMENT_CHAINS_H_

#include <span>
#include <vector>

#include "graph/placement/groups.h"

namespace thaw::impl {

// Gives each problem its pin and the shortest chain of `ties` from its origin. Where a kernel is
// missing at a pin, the origin becomes the nearest of `pinned`.
void AddChains(std::span<const NodeTie> ties, std::span<const Node* const> pinned,
               std::vector<PlacementProblem>& problems);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PLACEMENT_CHAINS_H_
