// Where kernels, pins and ties allow each group to go.
#ifndef THAW_GRAPH_PLACEMENT_LIMITS_H_
#define THAW_GRAPH_PLACEMENT_LIMITS_H_

#include <vector>

#include "graph/placement/groups.h"
#include "graph/placement/survey.h"

namespace thaw::impl {

// Some devices, and the member that ruled out the others.
struct DeviceLimit {
  DeviceSet devices = 0;
  const Node* setter = nullptr;
};

struct GroupLimits {
  // Never empty.
  DeviceSet allowed() const {
    const DeviceSet both = kernels.devices & pins.devices;
    return both != 0 ? both : kernels.devices;
  }

  DeviceLimit kernels;
  DeviceLimit pins;
  bool is_shape_arithmetic = false;
};

struct LimitedGroups {
  const GroupLimits& Of(const Node& node) { return limits[groups.Of(node)]; }

  NodeGroups groups;
  std::vector<GroupLimits> limits;  // By NodeGroups::Of.
  std::vector<PlacementProblem> problems;
};

LimitedGroups FindLimits(const GraphSurvey& survey, const PlacementOptions& options);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PLACEMENT_LIMITS_H_
