#ifndef THAW_GRAPH_PASSES_DEFER_PRODUCTS_H_
#define THAW_GRAPH_PASSES_DEFER_PRODUCTS_H_

#include "graph/graph.h"

namespace thaw::impl {

// Moves a product with constant weights behind its loop, where the loop only collects the results
// in a list, as a decoder does with its logits. The weights are then read once, not on each step.
Status DeferProducts(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_DEFER_PRODUCTS_H_
