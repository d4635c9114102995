#ifndef THAW_GRAPH_PASSES_FUSE_ELEMENTWISE_H_
#define THAW_GRAPH_PASSES_FUSE_ELEMENTWISE_H_

#include "graph/graph.h"

namespace thaw::impl {

// Makes connected float32 elementwise ops one `_ElementwiseChain`, with the Splits that feed them
// and the Sums that they feed. Only the CPU has a kernel for it.
Status FuseElementwise(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_FUSE_ELEMENTWISE_H_
