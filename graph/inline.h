// Replaces calls by the nodes of their functions.
#ifndef THAW_GRAPH_INLINE_H_
#define THAW_GRAPH_INLINE_H_

#include <functional>
#include <span>

#include "graph/graph.h"
#include "graph/model.h"

namespace thaw::impl {

// Sees the nodes of the graph, and later those of each copy of a function, before the calls among
// them are inlined. It may make those call other functions.
using CallReview = std::function<void(Graph&, std::span<Node* const>)>;

// Inlines plain calls, and spells If, Case and While with the ops of TF1's control
// flow, so that later passes know one kind only. A call that cannot be inlined
// becomes `_Unusable`.
Status InlineFunctions(Graph& graph, const GraphDef& library, const CallReview& review = {});

}  // namespace thaw::impl

#endif  // THAW_GRAPH_INLINE_H_
