#ifndef THAW_GRAPH_AUTODIFF_SPLICE_H_
#define THAW_GRAPH_AUTODIFF_SPLICE_H_

#include <vector>

#include "graph/autodiff/mirror.h"

namespace thaw::impl {

// Copies all of `part`, a structured graph, into `region` of `graph`, with `arguments` for its
// feeds. Returns what it fetches.
std::vector<Value> Splice(const Graph& part, const std::vector<Value>& arguments, Graph& graph,
                          const Region& region);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_AUTODIFF_SPLICE_H_
