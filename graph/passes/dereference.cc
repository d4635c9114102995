#include "graph/passes/dereference.h"

#include <algorithm>

namespace thaw::impl {
namespace {

bool IsReference(const Value& value) {
  const auto& outputs = value.node->call.op->outputs;
  return std::any_of(outputs.begin(), outputs.end(),
                     [](const ArgSchema& arg) { return arg.is_ref; }) &&
         value.node->call.output_arg(value.port).is_ref;
}

// TensorFlow reads the variable when the reader starts, that is, after all else that it
// waits for. A Merge waits for no input in particular.
Node* AddDeferredRead(Graph& graph, const Node& reader, Value reference, Node*& gate) {
  Node* read = graph.AddLike(*reference.node, "_Deref", TypeAttr(reference.dtype()), {reference});
  if (reader.Is("Merge")) return read;
  if (gate == nullptr) {
    gate = graph.AddLike(reader, "NoOp", {}, {});
    gate->controls = reader.controls;
    for (const Value& input : reader.inputs) gate->controls.push_back(input.node);
  }
  read->controls = {gate};
  return read;
}

}  // namespace

Status InsertDereferences(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  for (Node* node : nodes) {
    Node* gate = nullptr;
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      Value& input = node->inputs[i];
      if (!node->defect.ok() || !IsReference(input) || node->call.input_arg(i).is_ref) continue;
      if (input.node->Is("RefNextIteration")) {
        return Unimplemented(Describe(*node), " takes a reference from the previous iteration");
      }
      input = AddDeferredRead(graph, *node, input, gate)->output();
    }
  }
  for (Node* node : nodes) {
    const std::string& op = node->call.op->name;
    if (node->Is(kHandledByExecutor) && op.starts_with("Ref")) {
      node->call.op = graph.registry().FindOp(op.substr(3));
    }
  }
  return graph.Tidy();
}

}  // namespace thaw::impl
