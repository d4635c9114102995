// TensorFlow 2 tells variables apart as objects, where a session goes by their shared names.
#ifndef THAW_GRAPH_FORMATS_TF2_VARIABLES_H_
#define THAW_GRAPH_FORMATS_TF2_VARIABLES_H_

#include "graph/model.h"

namespace thaw::impl {

// Renames the variables of an exported graph, so that two nodes have one shared name exactly
// where they stood for one object.
void IdentifyTf2Variables(GraphDef& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_TF2_VARIABLES_H_
