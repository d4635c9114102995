#ifndef THAW_GRAPH_PASSES_MULTIPLY_AHEAD_H_
#define THAW_GRAPH_PASSES_MULTIPLY_AHEAD_H_

#include "graph/graph.h"

namespace thaw::impl {

// Where each step of a loop multiplies an item of a sequence by constant weights, alone or joined
// to a state as in `concat(x, h) @ W`, lets one product serve many steps. That is `_MatMulAhead`.
Status MultiplyAhead(Graph& graph);

// Whether a value is read from a sequence in one of the ways that the pass knows.
bool LooksLikeSequenceItem(Value value);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_MULTIPLY_AHEAD_H_
