#ifndef THAW_GRAPH_PLACEMENT_SHAPE_ARITHMETIC_H_
#define THAW_GRAPH_PLACEMENT_SHAPE_ARITHMETIC_H_

#include <vector>

#include "graph/placement/groups.h"
#include "graph/placement/survey.h"

namespace thaw::impl {

// Finds the groups that compute only from sizes, small constants, counters and scalar feeds, and
// whose results the host needs: as a shape, an index or a predicate. On a GPU, each of those would
// cost a wait. The result is by NodeGroups::Of.
std::vector<bool> FindShapeArithmetic(const GraphSurvey& survey, NodeGroups& groups);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PLACEMENT_SHAPE_ARITHMETIC_H_
