// From the parts of a graph to their messages.
#ifndef THAW_GRAPH_FORMATS_GRAPH_MESSAGES_H_
#define THAW_GRAPH_FORMATS_GRAPH_MESSAGES_H_

#include <string>

#include "graph/model.h"
#include "proto/graph.pb.h"

namespace thaw::impl {

void WriteAttr(const Attr& attr, proto::AttrValue& message);
void WriteSignature(const OpSchema& signature, proto::OpDef& message);
// These refuse a node with a defect, which has lost an attribute.
Status WriteNode(const NodeDef& node, proto::NodeDef& message);
Status WriteFunction(const FunctionDef& function, proto::FunctionDef& message);
StatusOr<std::string> EncodeGraphDef(const GraphDef& graph, bool as_text);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_GRAPH_MESSAGES_H_
