#ifndef THAW_GRAPH_PLACEMENT_CHOOSE_H_
#define THAW_GRAPH_PLACEMENT_CHOOSE_H_

#include <vector>

#include "graph/placement/limits.h"

namespace thaw::impl {

// Picks a device for each group within its limits, and a kernel for each node.
std::vector<Placement> ChooseDevices(const GraphSurvey& survey, LimitedGroups& limited,
                                     const PlacementOptions& options);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PLACEMENT_CHOOSE_H_
