#include "graph/formats/tf2_variables.h"

#include <set>

namespace thaw::impl {
namespace {

using NodesByName = std::map<std::string_view, NodeDef*>;

NodeDef* InputWithOp(const NodesByName& nodes, const NodeDef* node, size_t index,
                     std::string_view op) {
  if (node == nullptr || index >= node->inputs.size()) return nullptr;
  const auto found = nodes.find(TensorName::Parse(node->inputs[index]).node);
  return found != nodes.end() && found->second->op == op ? found->second : nullptr;
}

// Each handle of an export is an object of its own, whatever it is called.
void SeparateVariables(GraphDef& graph) {
  std::set<std::string> taken = {""};
  for (NodeDef& node : graph.nodes) {
    if (node.op != "VarHandleOp") continue;
    const Attr* attr = node.attrs.Find("shared_name");
    std::string name = attr != nullptr ? attr->get<std::string>() : "";
    if (taken.contains(name)) name = node.name;
    while (!taken.insert(name).second) name += Cat("_", taken.size());
    node.attrs.Set("shared_name", Attr::String(name));
  }
}

// Keras 3 exports each of its variables as two: the functions read one, while the saver
// restores a copy. Only a copy has an initializer, which reads its original.
void JoinKerasCopies(GraphDef& graph) {
  NodesByName nodes;
  for (NodeDef& node : graph.nodes) nodes[node.name] = &node;
  for (const NodeDef& node : graph.nodes) {
    if (node.op != "AssignVariableOp") continue;
    NodeDef* copy = InputWithOp(nodes, &node, 0, "VarHandleOp");
    const NodeDef* read = InputWithOp(nodes, &node, 1, "ReadVariableOp");
    const NodeDef* original = InputWithOp(nodes, read, 0, "VarHandleOp");
    if (copy != nullptr && original != nullptr) {
      copy->attrs.Set("shared_name", original->attrs.Get("shared_name"));
    }
  }
}

}  // namespace

void IdentifyTf2Variables(GraphDef& graph) {
  SeparateVariables(graph);
  JoinKerasCopies(graph);
}

}  // namespace thaw::impl
