#ifndef THAW_GRAPH_PASSES_SKIP_UNREAD_H_
#define THAW_GRAPH_PASSES_SKIP_UNREAD_H_

#include "graph/graph.h"

namespace thaw::impl {

// Drops the products whose results are waited for but never used, with the arithmetic on those
// results. TensorFlow's optimisers wait so for the gradient of a network's input.
Status SkipUnreadProducts(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_SKIP_UNREAD_H_
