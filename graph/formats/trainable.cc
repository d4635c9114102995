#include "graph/formats/trainable.h"

#include <set>

namespace thaw::impl {
namespace {

// "w_2" may be the export's name for the third object that is called "w".
std::string WithoutSerial(const std::string& name) {
  const size_t end = name.find_last_not_of("0123456789");
  return end != std::string::npos && name[end] == '_' ? name.substr(0, end) : name;
}

}  // namespace

std::vector<std::string> TrainableInCollection(const proto::CollectionDef& collection) {
  std::vector<std::string> nodes;
  for (const std::string& tensor : collection.node_list().value()) {
    nodes.emplace_back(TensorName::Parse(tensor).node);
  }
  for (const std::string& bytes : collection.bytes_list().value()) {
    if (proto::VariableDef variable; variable.ParseFromString(bytes)) {
      nodes.emplace_back(TensorName::Parse(variable.variable_name()).node);
    }
  }
  return nodes;
}

std::vector<std::string> TrainableObjects(const proto::SavedObjectGraph& objects,
                                          const GraphDef& graph) {
  // Only names tie objects to nodes, so one that several objects have is trainable if any is.
  std::map<std::string, bool> is_trainable;
  for (const proto::SavedObject& object : objects.nodes()) {
    if (!object.has_variable()) continue;
    is_trainable[object.variable().name()] |= object.variable().trainable();
  }
  std::vector<const NodeDef*> handles;
  std::set<std::string> fixed;  // Shared names.
  for (const NodeDef& node : graph.nodes) {
    if (node.op != "VarHandleOp") continue;
    handles.push_back(&node);
    auto object = is_trainable.find(node.name);
    if (object == is_trainable.end()) object = is_trainable.find(WithoutSerial(node.name));
    if (object != is_trainable.end() && !object->second) {
      fixed.insert(node.attrs.String("shared_name"));
    }
  }
  std::vector<std::string> nodes;
  for (const NodeDef* node : handles) {
    if (!fixed.contains(node->attrs.String("shared_name"))) nodes.push_back(node->name);
  }
  return nodes;
}

}  // namespace thaw::impl
