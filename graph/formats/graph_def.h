// From a parsed GraphDef to thaw's own.
#ifndef THAW_GRAPH_FORMATS_GRAPH_DEF_H_
#define THAW_GRAPH_FORMATS_GRAPH_DEF_H_

#include "graph/formats/attr_reader.h"
#include "graph/model.h"

namespace thaw::impl {

// What is wrong with one node goes in its `defect`, so that the rest of the graph can run.
StatusOr<GraphDef> ImportGraphDef(const proto::GraphDef& message, AttrReader& reader);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_GRAPH_DEF_H_
