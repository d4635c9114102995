// Finds what would stop an extracted graph from running.
#ifndef THAW_GRAPH_CHECK_H_
#define THAW_GRAPH_CHECK_H_

#include "graph/graph.h"

namespace thaw::impl {

// One error that lists every unknown op, missing feed, bad attribute and dtype mismatch.
Status CheckRunnable(const Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_CHECK_H_
