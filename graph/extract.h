// From a file's graph to the part that one request needs.
#ifndef THAW_GRAPH_EXTRACT_H_
#define THAW_GRAPH_EXTRACT_H_

#include "graph/graph.h"
#include "graph/inline.h"
#include "graph/model.h"
#include "graph/node_index.h"
#include "graph/request.h"

namespace thaw::impl {

// Prunes, cuts the graph at the feeds, and inlines. Control flow is still in TF1's form,
// and nothing has been checked: see graph/check.h. `index` is of `source.nodes`.
// A fetch named "NODE:ref" gives the handle of a reference variable, not its value.
StatusOr<Graph> Extract(const GraphDef& source, const NodeIndex& index, const Registry& registry,
                        const Request& request, const CallReview& review = {});

}  // namespace thaw::impl

#endif  // THAW_GRAPH_EXTRACT_H_
