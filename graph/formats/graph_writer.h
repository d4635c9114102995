// From a graph to a GraphDef file that TensorFlow imports.
#ifndef THAW_GRAPH_FORMATS_GRAPH_WRITER_H_
#define THAW_GRAPH_FORMATS_GRAPH_WRITER_H_

#include <string_view>

#include "graph/model.h"

namespace thaw::impl {

// Writes atomically: as text where `path` ends in ".pbtxt", and otherwise in binary. Nodes get no
// attribute that they do not have, so the file suits any TensorFlow that read the original.
Status WriteGraphDef(const GraphDef& graph, std::string_view path);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_GRAPH_WRITER_H_
