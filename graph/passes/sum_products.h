#ifndef THAW_GRAPH_PASSES_SUM_PRODUCTS_H_
#define THAW_GRAPH_PASSES_SUM_PRODUCTS_H_

#include "graph/graph.h"

namespace thaw::impl {

// Where each step of a loop does `sum += transpose(x) @ y`, as for the gradient of a weight, lets
// one product serve many steps. The sum is then read and written once for them all.
Status SumProductsLater(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_SUM_PRODUCTS_H_
