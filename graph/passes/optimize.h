#ifndef THAW_GRAPH_PASSES_OPTIMIZE_H_
#define THAW_GRAPH_PASSES_OPTIMIZE_H_

#include <set>
#include <vector>

#include "graph/evaluate.h"
#include "graph/graph.h"
#include "graph/passes/freeze_variables.h"

namespace thaw::impl {

// Runs every pass that only makes a structured graph faster. Returns the variables that it
// took as constants, none of which is in `changing`.
StatusOr<std::vector<FrozenVariable>> Optimize(Graph& graph, const Evaluator& evaluator,
                                               const std::set<const Variable*>& changing,
                                               bool has_gpu);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_OPTIMIZE_H_
