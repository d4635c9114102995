// Replaces calls by the nodes of their functions.
#ifndef THAW_GRAPH_INLINE_H_
#define THAW_GRAPH_INLINE_H_

#include "graph/graph.h"
#include "graph/model.h"

namespace thaw::impl {

// Inlines plain calls, and spells If, Case and While with the ops of TF1's control
// flow, so that later passes know one kind only. A call that cannot be inlined
// becomes `_Unusable`.
Status InlineFunctions(Graph& graph, const GraphDef& library);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_INLINE_H_
