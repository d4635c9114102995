#ifndef THAW_GRAPH_PASSES_FUSE_PRODUCTS_H_
#define THAW_GRAPH_PASSES_FUSE_PRODUCTS_H_

#include "graph/graph.h"

namespace thaw::impl {

// Gives a float32 matrix product or convolution the sums and the activation that follow it, and
// a convolution the zero padding that comes before it. Each saves a pass over memory.
Status FuseProducts(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_FUSE_PRODUCTS_H_
