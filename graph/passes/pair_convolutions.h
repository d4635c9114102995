#ifndef THAW_GRAPH_PASSES_PAIR_CONVOLUTIONS_H_
#define THAW_GRAPH_PASSES_PAIR_CONVOLUTIONS_H_

#include "graph/graph.h"

namespace thaw::impl {

// Joins a convolution that is cheap for the size of its result to the depthwise one that reads it,
// and to a 1x1 convolution after that. It follows FuseProducts, and its op runs only on the CPU.
Status PairConvolutions(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_PAIR_CONVOLUTIONS_H_
