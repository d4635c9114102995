#ifndef THAW_RUNTIME_DRAWING_OUTLINE_H_
#define THAW_RUNTIME_DRAWING_OUTLINE_H_

#include "core/registry.h"
#include "graph/model.h"
#include "graph/request.h"
#include "runtime/drawing/drawing.h"

namespace thaw::impl {

// The nodes and edges that `request` needs, or all where it is empty, with a copy of a function for
// each call. It checks nothing, so that a graph too broken to be extracted is still drawn.
StatusOr<Drawing> OutlineGraph(const GraphDef& graph, const Registry& registry,
                               const Request& request);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DRAWING_OUTLINE_H_
