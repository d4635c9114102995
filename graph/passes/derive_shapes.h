#ifndef THAW_GRAPH_PASSES_DERIVE_SHAPES_H_
#define THAW_GRAPH_PASSES_DERIVE_SHAPES_H_

#include "graph/graph.h"

namespace thaw::impl {

// Gradients ask for the shape of each sum and product. Where only more arithmetic reads its
// elements, this works the shape out from the operands', so that FuseElementwise need not store it.
Status DeriveShapes(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_DERIVE_SHAPES_H_
