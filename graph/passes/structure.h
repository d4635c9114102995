#ifndef THAW_GRAPH_PASSES_STRUCTURE_H_
#define THAW_GRAPH_PASSES_STRUCTURE_H_

#include "graph/graph.h"

namespace thaw::impl {

// Makes reads of references explicit, and turns TF1's frames into Loops and its dead tensors into
// Guards. Switch, Enter, Exit and NextIteration disappear; kernels/control/planner_ops.cc defines
// the ops that remain.
Status StructureControlFlow(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_STRUCTURE_H_
