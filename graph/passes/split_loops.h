#ifndef THAW_GRAPH_PASSES_SPLIT_LOOPS_H_
#define THAW_GRAPH_PASSES_SPLIT_LOOPS_H_

#include "graph/graph.h"

namespace thaw::impl {

// Gives each layer of a stacked cell a loop of its own. Where a step multiplies `concat(x, h)` by
// constant weights and `x` owes nothing to the result, a first loop collects every `x`, and a
// second does the rest. MultiplyAhead can then serve it, and each loop has fewer weights to keep in
// cache.
Status SplitLoops(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_SPLIT_LOOPS_H_
