#ifndef THAW_GRAPH_PASSES_DEREFERENCE_H_
#define THAW_GRAPH_PASSES_DEREFERENCE_H_

#include "graph/graph.h"

namespace thaw::impl {

// Puts a `_Deref` on each edge from a reference to an input that takes a plain tensor.
// After that a reference is a handle like any other, so RefSwitch and its kin become
// the plain ops.
Status InsertDereferences(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_DEREFERENCE_H_
