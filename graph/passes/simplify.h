#ifndef THAW_GRAPH_PASSES_SIMPLIFY_H_
#define THAW_GRAPH_PASSES_SIMPLIFY_H_

#include <set>

#include "graph/evaluate.h"
#include "graph/graph.h"

namespace thaw::impl {

// Removes identities, folds constants and the branches that they decide, and takes
// values that never change out of loops. A node whose folding fails stays as it is,
// so that its error is met only if it runs. So does one whose results do not fit into `room`:
// the bytes by which the constants may still grow, which this updates.
Status Simplify(Graph& graph, const Evaluator& evaluator, int64_t& room);

// Only removes Identity nodes, other than those in `kept`, and takes unchanging values out of
// loops. Nothing that a gradient depends on is lost.
Status RemovePlumbing(Graph& graph, const std::set<const Node*>& kept);

// Drops the control edges that order nothing, as they would stand in the way of fusion.
Status DropIdleControls(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_SIMPLIFY_H_
