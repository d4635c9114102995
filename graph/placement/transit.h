#ifndef THAW_GRAPH_PLACEMENT_TRANSIT_H_
#define THAW_GRAPH_PLACEMENT_TRANSIT_H_

#include <vector>

#include "graph/placement/survey.h"

namespace thaw::impl {

// Moves each node for which IsTransit holds to where its value is made, whatever its pin says.
// A loop's variable lives where the body makes it, so that only its first value is copied.
void PlaceTransitNodes(const GraphSurvey& survey, std::vector<Placement>& placements);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PLACEMENT_TRANSIT_H_
